import io

import numpy as np
from making import picture
from PIL import Image

from cleanlab_cs.verdicts import duplicates
from cleanlab_cs.verdicts.features import normalised
from cleanlab_cs.verdicts.neighbours import nearest
from cleanlab_cs.verdicts.outliers import outlier_scores, outlier_threshold
from cleanlab_cs.verdicts.pictures import pictures_of


def test_resized_and_recompressed_copies_are_grouped_and_nothing_else():
    pictures = [picture(n % 3, n, 200) for n in range(90)]
    buffer = io.BytesIO()
    pictures[2].save(buffer, "JPEG", quality=40)
    pictures += [pictures[0], pictures[1].resize((100, 100)), Image.open(buffer)]
    pixels = np.stack([p.resize((32, 32)) for p in pictures]).transpose(0, 3, 1, 2)
    features = normalised(pixels[:, :, ::4, ::4].reshape(93, -1).astype(np.float32))
    same_bytes = np.array([*range(90), 0, 91, 92])
    neighbours = nearest(features, among=np.unique(same_bytes))
    original = duplicates.find_originals(same_bytes, neighbours, pixels, lambda p: [False] * len(p))
    assert original.tolist() == [*range(90), 0, 1, 2]
    assert duplicates.group_numbers(original).dropna().tolist() == [1, 2, 3, 1, 2, 3]


def test_a_leak_is_a_copy_in_another_split():
    splits = np.array(["train", "test", "train", "train", "test", ""])
    assert (
        duplicates.leaks(np.array([0, 0, 2, 2, 4, 4]), splits).tolist() == [True] * 2 + [False] * 4
    )


def test_training_takes_one_copy_and_none_whose_labels_disagree():
    original, labels = np.array([0, 0, 2, 2, 4]), np.array([0, 0, 0, 1, 1])
    assert duplicates.one_of_each(original, labels, np.arange(5)).tolist() == [0, 4]


def test_strangers_score_highest_even_in_a_crowd_of_their_own():
    rng = np.random.default_rng(0)
    kinds = np.repeat(range(4), [200, 200, 200, 12])
    features = normalised(
        (2 * rng.normal(size=(4, 32))[kinds] + rng.normal(size=(612, 32))).astype("f")
    )
    scores = outlier_scores(pictures_of(features, np.arange(612)), kinds % 3)
    assert scores[600:].min() > max(scores[:600].max(), outlier_threshold(scores))
