import errno
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from making import BRIEF, StopAt, audit_until_killed, interrupt, picture, save, tree

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.training import checkpoints


@pytest.fixture
def flags(tmp_path, tiny):
    """Embedding saves its work every 64 images, so these 72 can be stopped in the middle."""
    tree(tmp_path / "images", ("a", "b", "c"), each=24, wrong=3)
    return tiny | {"source": tmp_path / "images"}


def report(run):
    return (run.folder / "report.csv").read_bytes()


def test_an_audit_killed_again_and_again_ends_with_the_same_report(
    flags, tmp_path, notices, in_a_process
):
    (brief := tmp_path / "brief.toml").write_text(BRIEF)
    flags |= {"recipe": brief, "train": "finetune", "out": tmp_path / "killed"}
    flags |= {"cache_dir": tmp_path / "cache"}
    for task in ("Embedding", "Training", "Fine-tuning", "Judging labels"):
        assert in_a_process(audit_until_killed, task, flags) == -signal.SIGKILL
        assert not (tmp_path / "killed/summary.json").exists()
    resumed = cleanlab_cs.audit(**flags, observer=notices)
    assert "Resuming" in notices
    assert not list(resumed.folder.glob(".*"))
    cold = flags | {"out": tmp_path / "whole", "cache_dir": tmp_path / "another cache"}
    assert report(resumed) == report(whole := cleanlab_cs.audit(**cold))
    assert resumed.summary["epochs"] == whole.summary["epochs"]


def test_ctrl_c_and_a_full_disk_lose_no_finished_work(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags |= {"method": "instancegm"}
    save(picture(0, 7777), tmp_path / "images/a/new.png")  # No other test has cached this one.
    real_save, saved = checkpoints.save, []

    def save_three(file, learners, history, memory):
        if len(saved) == 3:
            saved.append("full")
            raise OSError(errno.ENOSPC, "No space left on device")
        saved.append(len(history))
        real_save(file, learners, history, memory)

    monkeypatch.setattr(checkpoints, "save", save_three)
    with pytest.raises(KeyboardInterrupt):
        cleanlab_cs.audit(**flags, observer=StopAt("Training", interrupt))
    with pytest.raises(OSError, match="No space"):
        cleanlab_cs.audit(**flags)
    resumed = cleanlab_cs.audit(**flags)
    assert saved == [1, 2, 3, "full", 4]
    assert resumed.summary["embedding"]["computed"] == 0
    assert len(list((tmp_path / "nlclean-runs").iterdir())) == 1

    # Nor does the order in which the file system lists files matter.
    backwards = SimpleNamespace(**vars(os) | {"scandir": lambda path: list(os.scandir(path))[::-1]})
    monkeypatch.setattr("cleanlab_cs.dataset.readers.listing.os", backwards)
    assert report(resumed) == report(cleanlab_cs.audit(**flags))


def test_changed_flags_or_images_are_named_and_not_mixed(flags, tmp_path):
    flags |= {"out": tmp_path / "run", "method": "ce"}
    with pytest.raises(KeyboardInterrupt):
        cleanlab_cs.audit(**flags, observer=StopAt("Training", interrupt))
    with pytest.raises(InputError, match="--seed changed"):
        cleanlab_cs.audit(**flags, seed=1)
    save(picture(0, 1000), tmp_path / "images/a/a 10.png")
    with pytest.raises(InputError, match="the images or labels changed"):
        cleanlab_cs.audit(**flags)
    with pytest.raises(InputError, match="Repeat its audit command"):
        cleanlab_cs.Run(tmp_path / "run")


def test_two_audits_share_a_cache_but_not_a_run_folder(flags, tmp_path):
    flags |= {"method": "ce", "cache_dir": tmp_path / "cache"}
    others = []

    def meanwhile():
        if not others:
            with ThreadPoolExecutor(1) as pool:
                for name in ("first", "second"):
                    others.append(pool.submit(cleanlab_cs.audit, **flags, out=tmp_path / name))

    first = cleanlab_cs.audit(
        **flags, out=tmp_path / "first", observer=StopAt("Embedding", meanwhile)
    )
    assert "Another audit is working" in str(others[0].exception())
    assert report(others[1].result()) == report(first)
