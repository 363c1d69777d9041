import numpy as np
import pytest
from making import scene
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from cleanlab_cs.dataset.measures import measure
from cleanlab_cs.verdicts import duplicates, geometry, keepers
from cleanlab_cs.verdicts.defects import find_defects
from cleanlab_cs.verdicts.features import normalised
from cleanlab_cs.verdicts.neighbours import nearest


def captioned(image):
    draw = ImageDraw.Draw(image := image.copy())
    draw.rectangle((0, 130, 200, 150), "black")
    draw.text((10, 60), "STOCK PHOTO", "white", font_size=22)
    return image


def with_patch(image, patch, corner):
    (image := image.copy()).paste(patch, corner)
    return image


EDITS = {
    "small": lambda image: image.reduce(2),
    "crop": lambda image: image.crop((30, 10, 180, 125)),
    "turn": lambda image: image.rotate(15, Image.Resampling.BICUBIC),
    "pad": lambda image: ImageOps.expand(image, (40, 15), "white"),
    "grey": lambda image: ImageOps.grayscale(image).convert("RGB"),
    "caption": captioned,
    "mirror": ImageOps.mirror,
}


def same(*images):
    return geometry.same_picture(*(geometry.keypoints(np.asarray(i.convert("L"))) for i in images))


def measures(images):
    return np.stack([measure(image, *image.size) for image in images])


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_the_same_picture_and_no_other_is(edit):
    for seed in range(3):
        copy = EDITS[edit](scene(seed))
        assert same(scene(seed), copy)
        assert same(copy, scene(seed))
        assert not same(EDITS[edit](scene(seed + 10)), copy)


def test_a_shared_logo_or_backdrop_makes_no_copy():
    assert not same(*(with_patch(scene(seed), scene(9, (80, 70)), (5, 5)) for seed in (1, 2)))
    assert not same(*(with_patch(scene(9), scene(seed, (70, 70)), (65, 40)) for seed in (1, 2)))


def test_a_close_up_is_another_picture():
    wide = scene(0, (320, 240))
    assert not same(wide, wide.crop((80, 60, 240, 180)))


def test_slow_drift_does_not_chain_into_one_group():
    wide = scene(0, (620, 150))
    frames = [wide.crop((7 * n, 0, 7 * n + 200, 150)) for n in range(60)]
    points = [geometry.keypoints(np.asarray(frame.convert("L"))) for frame in frames]
    angles = np.arange(60) / 20
    original = duplicates.find_originals(
        np.arange(60),
        nearest(normalised(np.c_[np.cos(angles), np.sin(angles)].astype("f"))),
        np.stack([frame.resize((32, 32)) for frame in frames]).transpose(0, 3, 1, 2),
        lambda pairs: [geometry.same_picture(points[a], points[b]) for a, b in pairs],
    )
    assert 3 < np.bincount(original).max() <= 12


@pytest.mark.parametrize("edit", sorted(set(EDITS) - {"mirror"}))
def test_the_unedited_file_is_the_keeper(edit):
    group, none = np.zeros(2, int), np.array(["", ""])
    edits = keepers.signs_of_editing(group, measures([EDITS[edit](scene(0)), scene(0)]), none)
    assert keepers.copy_ranks(group, none, np.zeros(2), edits).tolist() == [1, 0]


def test_a_held_out_split_and_then_the_likelier_label_come_before_quality():
    splits, error = np.array(["train", "train", "val", "Testing"]), np.array([0.9, 0.1, 0.9, 0.9])
    assert keepers.copy_ranks(np.zeros(4, int), splits, error, [np.arange(4)]).tolist() == [
        3,
        2,
        1,
        0,
    ]


SPOILT = {
    "blurry": lambda image: image.filter(ImageFilter.GaussianBlur(4)),
    "dark": lambda image: ImageEnhance.Brightness(image).enhance(0.1),
    "bright": lambda image: ImageEnhance.Brightness(image).enhance(6),
    "blank": lambda image: Image.new("RGB", image.size, "grey"),
    "tiny": lambda image: image.resize((16, 12)),
    "odd_shape": lambda image: image.resize((700, 100)),
}


@pytest.mark.parametrize("defect", SPOILT)
def test_a_defect_is_one_only_where_it_is_unusual(defect):
    good = [scene(seed) for seed in range(25)]
    spoilt, labels = list(map(SPOILT[defect], good)), np.zeros(26, int)
    assert find_defects(measures([*good, spoilt[0]]), labels).tolist() == [""] * 25 + [defect]
    assert not find_defects(measures(spoilt), labels[:25]).any()
    assert not find_defects(measures(good * 3 + spoilt), np.arange(100) // 75).any()
