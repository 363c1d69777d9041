import glob
import os

import numpy as np
import pytest
from layouts import put

from cleanlab_cs import InputError
from cleanlab_cs.dataset.own_features import load_features
from cleanlab_cs.dataset.source import read_source

PATHS = [f"{name}/{n}.png" for name in ("terrier", "terrier-mix") for n in range(3)]


@pytest.fixture
def manifest(tmp_path):
    for number, path in enumerate(PATHS):
        put(tmp_path / "images", path, number)
    return read_source(tmp_path / "images")


def test_rows_in_the_order_of_glob_get_a_warning_whose_advice_works(tmp_path, manifest, notices):
    paths = sorted(glob.glob(f"{manifest.root}/*/*.png"))
    features = np.array([[PATHS.index(os.path.relpath(p, manifest.root)), 1] for p in paths])
    np.save(tmp_path / "f.npy", features)
    load_features(tmp_path / "f.npy", manifest, notices)
    assert "'terrier/0.png' where sorted(glob(...)) has 'terrier-mix/0.png'" in notices
    assert "paths=paths, features=features" in notices
    np.savez(tmp_path / "f.npz", paths=paths, features=features)
    assert load_features(tmp_path / "f.npz", manifest, notices)[:, 0].tolist() == list(range(6))


def test_orders_that_agree_get_no_warning(tmp_path, manifest, notices):
    np.save(tmp_path / "f.npy", np.ones((3, 2)))
    load_features(tmp_path / "f.npy", manifest.select(manifest.rows.index[:3]), notices)
    assert not notices


@pytest.mark.parametrize("before", ["", "./", "images/", "/other/machine/", "C:\\data\\"])
def test_paths_may_start_elsewhere_and_come_in_any_order(tmp_path, manifest, notices, before):
    paths = [before + path for path in [*PATHS, "hound/0.png"][::-1]]
    np.savez(tmp_path / "f.npz", files=paths, x=np.arange(7)[::-1, None])
    assert load_features(tmp_path / "f.npz", manifest, notices)[:, 0].tolist() == list(range(6))
    assert "1 row for no image" in notices


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        ([*PATHS[1:], "hound/0.png"], r"no row, or several, for 1 image \('terrier/0.png'\)"),
        ([path.split("/")[1] for path in PATHS], "for 6 images"),
        (PATHS[:5], "one path for each row"),
        (np.array(PATHS, object), "a list of str"),
    ],
)
def test_an_image_without_its_own_row_is_refused(tmp_path, manifest, notices, paths, cause):
    np.savez(tmp_path / "f.npz", paths=paths, features=np.ones((6, 2)))
    with pytest.raises(InputError, match=cause):
        load_features(tmp_path / "f.npz", manifest, notices)
