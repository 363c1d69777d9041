import io

import numpy as np
import pytest
from making import scene
from PIL import Image, ImageEnhance, ImageOps

from cleanlab_cs.dataset.decoding import decode
from cleanlab_cs.dataset.measures import measure
from cleanlab_cs.verdicts.shortcuts.judge import judge_shortcuts
from cleanlab_cs.verdicts.shortcuts.style import style_score

LABELS = np.arange(90) // 30


def saved(image, kind="JPEG", quality=90):
    image.save(file := io.BytesIO(), kind, quality=quality)
    return file


def measured(files):
    decoded = (decode(io.BytesIO(file.getvalue()), 168) for file in files)
    return np.stack([measure(picture, *size) for picture, size in decoded])


def judged(measures, labels):
    return judge_shortcuts(measures, labels, np.arange(len(labels)))


def named(measures, labels):
    return [(each.cue, each.label) for each in judged(measures, labels)]


@pytest.fixture(scope="module")
def scenes():
    sizes = np.random.default_rng(0).integers(90, 130, (90, 2))
    return [scene(seed, tuple(size)) for seed, size in enumerate(sizes.tolist())]


@pytest.fixture(scope="module")
def plain(scenes):
    return measured(map(saved, scenes))


def drawn(plain, count):
    """Measures of as many files, whose sizes are nearly all different."""
    rng = np.random.default_rng(1)
    measures = rng.choice(plain, count)
    measures["width"], measures["height"] = rng.integers(200, 600, (2, count))
    return measures


@pytest.mark.parametrize(
    ("cue", "words", "edit"),
    [
        ("size", "smaller", lambda i: saved(i.resize((40, 40)))),
        ("shape", "are 1 times", lambda i: saved(ImageOps.fit(i, (min(i.size),) * 2))),
        ("file_type", "are PNG files", lambda i: saved(i, "PNG")),
        ("compression", "quality of 30,", lambda i: saved(i, quality=30)),
        ("compression", "blocks", lambda i: saved(Image.open(saved(i, quality=5)))),
        ("brightness", "darker", lambda i: saved(ImageEnhance.Brightness(i).enhance(0.2))),
        ("border", "plain black", lambda i: saved(ImageOps.expand(i, 12))),
        ("border", "plain red", lambda i: saved(ImageOps.expand(i, 4, "red"))),
    ],
)
def test_an_edit_is_named_without_its_side_effects(scenes, plain, cue, words, edit):
    (found,) = judged(np.r_[plain[:60], measured(map(edit, scenes[60:]))], LABELS)
    assert (found.cue, found.label) == (cue, 2)
    assert found.auc > 0.85
    assert words in found.description
    assert set(LABELS[list(found.examples)]) == {2}
    assert set(LABELS[list(found.other_examples)]) <= {0, 1}


@pytest.mark.parametrize(("classes", "each"), [(1, 50), (2, 8), (3, 30), (300, 10), (40, 1)])
def test_chance_gives_no_notice(plain, classes, each):
    assert not judged(drawn(plain, classes * each), np.arange(classes * each) % classes)


def test_a_source_with_a_few_fixed_sizes_amid_the_others(plain):
    measures, labels = drawn(plain, 600), np.arange(600) // 300
    measures["width"][:240], measures["height"][:240] = np.tile(
        [[250, 400, 550], [550, 400, 250]], 80
    )
    found = judged(measures, labels)[0]
    assert (found.cue, found.label, found.share) == ("size", 0, 0.8)
    assert found.auc == pytest.approx(0.9, abs=0.01)


def test_part_of_one_class_among_many(plain):
    measures, labels = drawn(plain, 6000), np.arange(6000) // 60
    measures["file_type"][:24] = b"PNG"
    assert named(measures, labels) == [("file_type", 0)]


def test_one_side_is_named_where_half_of_the_classes_share_a_cue(plain):
    measures, labels = drawn(plain, 600), np.arange(600) // 100
    measures["quality"][:300] = 50
    assert named(measures, labels) == [("compression", label) for label in range(3)]


def test_brightness_is_natural_where_all_classes_differ_in_it(plain):
    measures, labels = drawn(plain, 1000), np.arange(1000) // 100
    noise = np.random.default_rng(0).normal(0, 20, 1000)
    measures["inner_highlights"] = 70 + 13 * labels + noise
    assert not judged(measures, labels)
    measures["inner_highlights"] = 150 - 55 * (labels == 0) + noise
    assert named(measures, labels) == [("brightness", 0)]


def test_the_style_score_is_cross_validated_and_balanced():
    rng, labels = np.random.default_rng(0), np.r_[[0] * 300, [1] * 50, [2] * 50, 3]
    noise = rng.normal(size=(401, 100))
    assert style_score(noise, labels) == (pytest.approx(1 / 3, abs=0.1), 1 / 3, 400)
    assert style_score(noise[:, :3] + 9 * np.eye(4, 3)[labels], labels).accuracy == 1
    assert style_score(noise[:8], np.arange(8) % 2) is None
