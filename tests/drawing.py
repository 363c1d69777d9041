"""Pictures that look alike without being copies: frames, forms, screens, sprites and products."""

import io

import numpy as np
from making import scene
from PIL import Image, ImageDraw


def recompressed(image, quality=80):
    image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(buffer).convert("RGB")


def noisy(image, seed, deviation):
    noise = np.random.default_rng(seed).normal(0, deviation, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


def words(rng, count):
    letters = list("etaoinshrdlucmp")
    return " ".join("".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(count))


def camera_frame(seed, animals=(), ground=None, radius=6):
    """One view, with the sensor's noise and a dark animal at each of those places."""
    frame = (ground or scene(7).resize((400, 300), Image.Resampling.BICUBIC)).copy()
    for x, y in animals:
        box = (x - 1.5 * radius, y - radius, x + 1.5 * radius, y + radius)
        ImageDraw.Draw(frame).ellipse(box, (45, 32, 20))
    return recompressed(noisy(frame, seed, 3))


def form(seed, total="104.50", lines=6):
    page = Image.new("RGB", (420, 560), "white")
    rng, pen = np.random.default_rng(seed), ImageDraw.Draw(page)
    pen.text((30, 24), "Delivery note 7-B", "black", font_size=30)
    for row, field in enumerate(["Sender", "Receiver", "Goods", "Weight", "Route", "Remarks"]):
        top = 100 + 60 * row
        pen.rectangle((30, top, 390, top + 46 + 2 * row), outline="black")
        pen.text((36, top + 3), field, "black", font_size=14)
        if row < lines:
            pen.text((110, top + 24), words(rng, rng.integers(2, 6)), "black", font_size=12)
    pen.text((270, 490), f"Total {total}", "black", font_size=14)
    return page


def scanned(page, seed):
    """A little askew, on grey paper, with grain."""
    turn, x, y = np.random.default_rng(seed).uniform(-1, 1, 3)
    page = page.rotate(turn, Image.Resampling.BICUBIC, translate=(6 * x, 6 * y), fillcolor="white")
    return recompressed(noisy(page.point(lambda level: 25 + 0.8 * level), seed, 7))


def screenshot(message):
    screen = Image.new("RGB", (960, 540), (236, 239, 244))
    rng, pen = np.random.default_rng(0), ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 960, 40), (40, 60, 110))
    pen.rectangle((0, 40, 190, 540), (205, 212, 225))
    for row in range(12):
        pen.text((14, 60 + 36 * row), words(rng, 2), "black", font_size=15)
        pen.text((220, 60 + 36 * row), words(rng, 9), (70, 70, 70), font_size=15)
    pen.rectangle((380, 220, 640, 320), "white", "grey")
    pen.text((400, 260), message, "black", font_size=13)
    return screen


def sprite(seed, coat=(200, 40, 40), scale=4):
    palette = np.array([(255, 255, 255), coat, (20, 20, 20), (240, 200, 150)], np.uint8)
    cells = np.random.default_rng(seed).choice(4, (12, 10), p=(0.25, 0.45, 0.2, 0.1))
    cells = np.pad(cells, ((2, 2), (3, 3)))
    return Image.fromarray(palette[cells].repeat(scale, 0).repeat(scale, 1))


def sign():
    """An arrow that points right."""
    plate = Image.new("RGB", (480, 480), "white")
    pen = ImageDraw.Draw(plate)
    pen.rounded_rectangle((30, 30, 450, 450), 60, (10, 80, 170))
    pen.rectangle((90, 210, 280, 270), "white")
    pen.polygon([(270, 140), (400, 240), (270, 340)], "white")
    return plate.reduce(3)


def product(seed=0, count=1, tint=(1, 1, 1)):
    """So many of one bottle, on white."""
    label = Image.fromarray((np.asarray(scene(seed, (70, 170))) * tint).astype(np.uint8))
    pen = ImageDraw.Draw(outline := Image.new("L", label.size))
    pen.rounded_rectangle((0, 50, 69, 169), 18, 255)
    pen.rectangle((24, 0, 46, 60), 255)
    shot = Image.new("RGB", (260, 220), "white")
    for n in range(count):
        shot.paste(label, (95 - 40 * (count - 1) + 80 * n, 25), outline)
    return shot
