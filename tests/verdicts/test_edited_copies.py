import numpy as np
import pytest
from drawing import (
    camera_frame,
    form,
    product,
    recompressed,
    scanned,
    screenshot,
    sign,
    sprite,
)
from making import picture, scene
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from cleanlab_cs.dataset.measures import measure
from cleanlab_cs.verdicts.copies import judge as duplicates
from cleanlab_cs.verdicts.copies import keepers
from cleanlab_cs.verdicts.copies.pairs import relation
from cleanlab_cs.verdicts.copies.pairs.relation import Relation
from cleanlab_cs.verdicts.copies.pairs.sketch import Sketch
from cleanlab_cs.verdicts.features.neighbours import nearest
from cleanlab_cs.verdicts.features.normalising import normalised


def captioned(image):
    draw = ImageDraw.Draw(image := image.copy())
    draw.rectangle((0, 130, 200, 150), "black")
    draw.text((10, 60), "STOCK PHOTO", "white", font_size=22)
    return image


def dusk():
    """A dark hill under a dim sky."""
    ground = Image.new("RGB", (240, 180), (38, 38, 38))
    ImageDraw.Draw(ground).polygon([(0, 180), (0, 110), (90, 70), (240, 120), (240, 180)], "#111")
    shade = np.linspace(0.6, 1.2, 240)[:, None]
    return Image.fromarray((np.asarray(ground) * shade).astype(np.uint8))


def with_patch(image, patch, corner):
    (image := image.copy()).paste(patch, corner)
    return image


PLAIN = {
    "small": lambda image: image.reduce(2),
    "aliased": lambda image: image.resize((80, 60), Image.Resampling.NEAREST),
    "enlarged": lambda image: recompressed(image.resize((400, 300), Image.Resampling.BICUBIC), 90),
    "soft": lambda image: image.filter(ImageFilter.GaussianBlur(1.5)),
    "white frame": lambda image: ImageOps.expand(image, (40, 15), "white"),
    "black frame": lambda image: ImageOps.expand(image, 8, "black"),
}
EDITED = {
    "crop": lambda image: image.crop((30, 10, 180, 125)),
    "turn": lambda image: image.rotate(15, Image.Resampling.BICUBIC),
    "grey": lambda image: ImageOps.grayscale(image).convert("RGB"),
    "lighter": lambda image: ImageEnhance.Brightness(image).enhance(1.4),
    "caption": captioned,
    "mirror": ImageOps.mirror,
}
EDITS = PLAIN | EDITED


def comparer(images):
    arrays = list(map(np.asarray, images))
    sketches = list(map(Sketch, arrays))

    def compare(a, b):
        def load(side):
            return [relation.detailed(arrays[n], images[n].size, side) for n in (a, b)]

        return relation.compare(sketches[a], sketches[b], load)

    return lambda pairs: [compare(*pair) for pair in pairs]


def related(first, second):
    return comparer([first, second])([(0, 1)])[0].relation


def groups(images, labels=None, features=None, same_bytes=None):
    """Without `features`, each picture's nearest neighbours are those next to it in the list."""
    angles = np.arange(len(images)) / 20
    features = np.c_[np.cos(angles), np.sin(angles)] if features is None else features
    same_bytes = np.arange(len(images)) if same_bytes is None else np.array(same_bytes)
    return duplicates.judge_copies(
        same_bytes,
        nearest(normalised(features.astype("f")), among=np.unique(same_bytes)),
        np.stack([image.resize((32, 32)) for image in images]).transpose(0, 3, 1, 2),
        comparer(images),
        None if labels is None else np.array(labels),
    )


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_the_same_picture_and_no_other_is(edit):
    copy, kind = (
        EDITS[edit](scene(0)),
        Relation.PLAIN_COPY if edit in PLAIN else Relation.EDITED_COPY,
    )
    assert related(scene(0), copy) == related(copy, scene(0)) == kind
    assert related(EDITS[edit](scene(10)), copy) == Relation.UNRELATED


RELATIVES = {
    "an animal has come": lambda: (camera_frame(0), camera_frame(1, [(200, 150)])),
    "at the edge": lambda: (camera_frame(0), camera_frame(1, [(12, 280)])),
    "it has moved": lambda: (camera_frame(0, [(200, 150)]), camera_frame(1, [(210, 152)])),
    "animals in a row": lambda: (
        camera_frame(0),
        camera_frame(1, [(80 + 30 * n, 150) for n in range(7)]),
    ),
    "at night": lambda: [camera_frame(n, [(40 + 70 * n, 60)], dusk()) for n in (0, 1)],
    "forms": lambda: (form(0), form(1)),
    "a blank form": lambda: (form(0, lines=0), form(0, lines=1)),
    "one digit": lambda: (form(0, "104.50"), form(0, "704.50")),
    "scans": lambda: (scanned(form(0), 0), scanned(form(1), 1)),
    "dialogs": lambda: (screenshot("Upload finished"), screenshot("Upload failed")),
    "a mirrored sign": lambda: (sign(), ImageOps.mirror(sign())),
    "a turned sign": lambda: (sign(), sign().rotate(90)),
    "a mirrored sprite": lambda: (sprite(0), ImageOps.mirror(sprite(0))),
    "a recoloured sprite": lambda: (sprite(0), sprite(0, (40, 90, 220))),
    "a recoloured tiny sprite": lambda: (sprite(0, scale=2), sprite(0, (40, 90, 220), 2)),
    "a red and a blue product": lambda: (product(tint=(1, 0.5, 0.4)), product(tint=(0.4, 0.7, 1))),
    "one product and three": lambda: (product(), product(count=3)),
    "one product and two": lambda: (product().crop((90, 20, 170, 200)), product(count=2)),
    "another subject": lambda: [with_patch(scene(9), scene(n, (70, 70)), (65, 40)) for n in (1, 2)],
    "a close-up": lambda: (wide := scene(0, (320, 240)), wide.crop((80, 60, 240, 180))),
    "a crop with more detail": lambda: (
        (wide := scene(0, (320, 240))).resize((200, 150), Image.Resampling.LANCZOS),
        wide.crop((0, 0, 240, 180)),
    ),
}


@pytest.mark.parametrize("case", RELATIVES)
def test_pictures_that_differ_in_content_are_relatives_and_no_copies(case):
    assert related(*RELATIVES[case]()) == Relation.RELATIVES


@pytest.mark.parametrize(
    "make",
    [lambda: form(0), lambda: scanned(form(0), 0), lambda: screenshot("Hello"), sign, product],
)
def test_a_resized_and_recompressed_graphic_is_a_copy(make):
    image = make()
    smaller = image.resize((image.width * 3 // 4, image.height * 3 // 4), Image.Resampling.LANCZOS)
    assert related(image, recompressed(smaller)) == Relation.PLAIN_COPY


def test_a_shared_logo_outline_or_sign_makes_no_relatives():
    grounds = [scene(seed, (170, 170)) for seed in (1, 2)]
    for pair in (
        [with_patch(scene(seed), scene(9, (80, 70)), (5, 5)) for seed in (1, 2)],
        [product(1), product(2)],
        [with_patch(ground, sign().resize((140, 140)), (15, 15)) for ground in grounds],
    ):
        assert related(*pair) == Relation.UNRELATED


def test_tiny_pictures_are_copies_only_where_their_pixels_agree():
    def digit(text):
        ImageDraw.Draw(image := Image.new("RGB", (28, 28))).text((7, 0), text, font_size=24)
        return image

    assert related(digit("8"), recompressed(digit("8"), 90)) == Relation.PLAIN_COPY
    for other in (digit("3"), digit("0"), digit("6").rotate(180)):
        assert related(digit("9"), other) <= Relation.RELATIVES


def test_resized_and_recompressed_copies_are_grouped_whatever_the_features_say():
    images = [picture(n % 3, n, 64) for n in range(30)]
    images += [images[0], images[1].resize((50, 50)), recompressed(images[2], 60)]
    features = np.random.default_rng(0).normal(size=(33, 64))
    found = groups(images, features=features, same_bytes=[*range(30), 0, 31, 32])
    assert found.representative.tolist() == found.similar.tolist() == [*range(30), 0, 1, 2]
    assert duplicates.group_numbers(found.representative).dropna().tolist() == [1, 2, 3, 1, 2, 3]


def test_a_slow_pan_is_one_scene_and_many_pictures():
    wide = scene(0, (200, 100))
    found = groups([wide.crop((4 * n, 0, 4 * n + 120, 100)) for n in range(10)])
    assert np.bincount(found.representative).max() <= 3
    assert not found.similar.any()


def test_the_frames_of_a_camera_meet_although_they_gather_by_animal():
    ground, places = scene(7, (120, 90)), [(30, 30), (90, 60)]
    frames = [
        camera_frame(n, [(x + 2 * n, y)], ground, radius=9) for x, y in places for n in range(4)
    ]
    features = np.eye(2).repeat(4, 0) + np.random.default_rng(0).normal(0, 0.05, (8, 2))
    found = groups(frames, features=features)
    assert found.representative.tolist() == list(range(8))
    assert not found.similar.any()


@pytest.mark.parametrize(
    ("labels", "original"),
    [
        ([0, 0, 0], [0, 0, 0]),
        ([0, 1, 2], [0, 0, 2]),
        ([0, 0, -1], [0, 0, 0]),
        ([-1, 0, 1], [0, 0, 2]),
    ],
)
def test_under_another_label_only_a_plain_copy_is_a_copy(labels, original):
    found = groups([scene(0), scene(0).reduce(2), ImageOps.mirror(scene(0))], labels)
    assert found.representative.tolist() == original
    assert not found.similar.any()


@pytest.mark.parametrize("edit", sorted(set(EDITS) - {"mirror"}))
def test_the_unedited_file_is_the_keeper(edit):
    images, none = [EDITS[edit](scene(0)), scene(0), scene(1)], np.full(3, "")
    group, _, losses, _ = groups(images, features=np.array([[1, 0], [1, 0.1], [0, 1]]))
    measures = np.stack([measure(image, *image.size) for image in images])
    edits = keepers.signs_of_editing(group, losses, measures, none)
    assert keepers.copy_ranks(group, none, np.zeros(3), edits).tolist() == [1, 0, 0]


def test_a_held_out_split_and_then_the_likelier_label_come_before_quality():
    splits, error = np.array(["train", "train", "val", "Testing"]), np.array([0.9, 0.1, 0.9, 0.9])
    ranks = keepers.copy_ranks(np.zeros(4, int), splits, error, [np.arange(4)])
    assert ranks.tolist() == [3, 2, 1, 0]
