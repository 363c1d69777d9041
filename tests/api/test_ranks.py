"""Two ranks on the CPU, started by torchrun."""

import subprocess
import sys

import pytest
from making import BRIEF, CHECKOUT, TWO_RANKS, flags, torchrun_with_forks, tree

import cleanlab_cs

NLCLEAN = """
import runpy
from cleanlab_cs.reports import charts

charts._png = lambda figure: b""  # as in the other tests
try:
    runpy.run_module("cleanlab_cs", run_name="__main__")
except SystemExit as stop:  # torchrun waits for a forked rank to return
    assert not stop.code
"""
KILLED_IN_EPOCH_THREE = """
import os
from cleanlab_cs.training.trainer import Trainer

real_context = Trainer.epoch_context

def epoch_context(trainer, *arguments):
    if os.environ["RANK"] == "1" and len(trainer.history) == 3:
        os.kill(os.getpid(), 9)
    return real_context(trainer, *arguments)

Trainer.epoch_context = epoch_context
"""
SHARING = """
import torch
from cleanlab_cs.models import ranks
from cleanlab_cs.training.sampling import shuffled_batches

with ranks.joined(torch.device("cpu")):
    rows = torch.arange(5)
    assert ranks.gather(10 * ranks.share(rows), 5).tolist() == [0, 10, 20, 30, 40]
    ranks.average(gradients := [torch.full((2, 3), 1.0 + 2 * ranks.index()).T])
    assert gradients[0].eq(2).all()
    batches = ranks.all_gather_object(sorted(shuffled_batches(rows, 1, 8)[0].tolist()))
    assert batches == [[0, 2, 4], [1, 3]]
"""


@pytest.fixture
def torchrun(in_a_process, tmp_path):
    def call(script, *words):
        status = in_a_process(torchrun_with_forks, script, words, tmp_path)
        printed = [(tmp_path / name).read_text() for name in ("out", "err")]
        return subprocess.CompletedProcess(words, status, *printed)

    return call


def test_ranks_share_rows_and_average_gradients():
    """Through torchrun as a user starts it, in new interpreters."""
    launch = [sys.executable, "-m", "torch.distributed.run", *TWO_RANKS]
    launch += ["--no-python", sys.executable, "-c", SHARING]
    result = subprocess.run(launch, capture_output=True, text=True, cwd=CHECKOUT, timeout=300)
    assert result.returncode == 0, result.stderr


def test_two_ranks_write_one_report_and_resume_after_one_is_killed(tmp_path, tiny, torchrun):
    (brief := tmp_path / "brief.toml").write_text(BRIEF)
    misplaced = tree(tmp_path / "images", ("a", "b", "c"), each=35, wrong=3, first=3000)
    (tmp_path / "images/a/broken.png").write_text("no picture")
    words = [
        "audit",
        tmp_path / "images",
        *flags(tiny | {"cache_dir": tmp_path / "cache", "epochs": 1}),
        *flags({"train": "finetune", "recipe": brief}),
        "--out",
    ]

    assert torchrun(KILLED_IN_EPOCH_THREE + NLCLEAN, *words, tmp_path / "resumed").returncode != 0
    assert (tmp_path / "resumed/.work/frozen.safetensors").exists()
    resumed = torchrun(NLCLEAN, *words, tmp_path / "resumed")
    assert resumed.returncode == 0, resumed.stderr
    assert resumed.stderr.count("Resuming") == resumed.stdout.count("labels look wrong") == 1

    assert torchrun(NLCLEAN, *words, tmp_path / "whole").returncode == 0
    for name in ("report.csv", "epochs.csv"):
        assert (tmp_path / "whole" / name).read_text() == (tmp_path / "resumed" / name).read_text()
    report = cleanlab_cs.Run(tmp_path / "whole").report
    assert report["path"].is_unique
    assert report["status"].value_counts().to_dict() == {"ok": 105, "unreadable": 1}
    assert set(report.query("is_label_issue")["path"]) == set(misplaced)
