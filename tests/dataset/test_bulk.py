"""Decoding, hashing and comparing in other processes."""

import os
import signal

import numpy as np
import packing
import pytest
from making import scene, tree

from cleanlab_cs import InputError
from cleanlab_cs.dataset import bulk
from cleanlab_cs.dataset.arrays import on_disk, release
from cleanlab_cs.dataset.processes import in_processes
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.pipeline import compare_pairs
from cleanlab_cs.verdicts.copies.pairs.relation import Relation


def test_processes_give_what_threads_give_for_files_members_and_failures(tmp_path, monkeypatch):
    tree(tmp_path / "images", each=20)
    (tmp_path / "images/cat/cut.png").write_bytes(packing.png(0)[:60])
    sources = tmp_path / "images", packing.as_zip(tmp_path / "images", tmp_path)
    images = ImageStore.joined([read_source(each).images() for each in sources])
    (tmp_path / "images/dog/dog 3.png").unlink()

    def decoded(processes):
        monkeypatch.setattr(bulk, "processes_for", lambda images: processes)
        return [
            (type(each).__name__, str(each)) for each in bulk.decode_all(images, ImageStore.verify)
        ]

    alone = decoded(1)
    failures = sorted(kind for kind, _ in alone if kind != "tuple")
    assert (len(alone), failures) == (82, ["MissingImage", "UnreadableImage", "UnreadableImage"])
    assert decoded(2) == alone

    monkeypatch.setattr(bulk, "_WORTH_READING_APART", 1)
    hashed = bulk.read_all(images, ImageStore.digest)
    assert list(map(repr, hashed)) == list(map(repr, images.map(images.digest)))


def test_processes_compare_pairs_as_threads_do(tmp_path, monkeypatch):
    (folder := tmp_path / "images/all").mkdir(parents=True)
    for number in range(6):
        scene(number // 2).save(folder / f"{number}.jpg", quality=95 - 5 * number)
    images = read_source(packing.as_zip(folder.parent, tmp_path), labelled=False).images()
    keys = images.item_keys(map(images.digest, range(6)))
    pairs = [(4, 5), (1, 4), (0, 1), (2, 5), (2, 3)]
    in_threads = list(compare_pairs.comparer(images, keys, tmp_path)(pairs))
    assert [found[0] >= Relation.EDITED_COPY for found in in_threads] == [1, 0, 1, 0, 1]

    monkeypatch.setattr(compare_pairs, "processes_for", lambda images: 2)
    monkeypatch.setattr(compare_pairs, "_WORTH_PROCESSES", 1)
    monkeypatch.setattr(compare_pairs, "_PART", 2)
    assert list(compare_pairs.comparer(images, keys, tmp_path)(pairs)) == in_threads


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL")
def test_a_killed_process_gives_a_message_and_no_hang():
    with pytest.raises(InputError, match="lack of memory"):
        list(in_processes(signal.raise_signal, [signal.SIGKILL], 2))


def test_an_array_that_leaves_memory_keeps_its_values(tmp_path):
    array = on_disk(tmp_path / "array", np.int32, (5000, 3))
    array[:] = np.arange(5000)[:, None]
    release(array[10:20])
    assert array.sum() == 3 * sum(range(5000))
