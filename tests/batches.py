"""A trusted dataset, a batch with every kind of fault, and a crowd's answers."""

import shutil

from making import picture, save, scene, tree, write_csv
from PIL import Image

CLASSES = ("red", "green", "blue")
PEOPLE = ["007", "<b>x</b>", "=1+1"]


def old_set(root):
    """A tree with 30, 10 and 10 of each class in its splits, and a photograph in the test."""
    for split, each, first in (("train", 30, 0), ("val", 10, 30), ("test", 10, 40)):
        tree(root / split, CLASSES, each=each, first=first)
    save(scene(1), root / "test/red/scene.png")
    return root


def new_set(new, old):
    tree(new, CLASSES, each=15, wrong=1, first=100)
    shutil.copy(old / "train/red/red 0.png", new / "red/repeat.png")
    shutil.copy(old / "val/blue/blue 30.png", new / "green/leak.png")
    save(scene(1).resize((160, 120)), new / "red/smaller.jpg", quality=90)
    shutil.copy(new / "blue/blue 110.png", new / "blue/twin.png")
    save(Image.new("RGB", (48, 48)), new / "blue/black.png")
    save(picture(1, 200), new / "gren/slip.png")
    for number in range(6):
        save(picture(3, number), new / f"yellow/{number}.png")
    return new


def crowd(folder, first=0):
    """The first person is always right. The second calls half of blue red, and the third all."""
    tree(folder / "images", CLASSES, each=20, first=first)
    rows = [
        (f"images/{label}/{label} {first + number}.png", who, said)
        for label in CLASSES
        for number in range(20)
        for who, said in zip(
            PEOPLE, (label, "red" if label == "blue" and number < 10 else label, "red"), strict=True
        )
    ]
    return write_csv(folder / "answers.csv", [("path", "worker", "label"), *rows])
