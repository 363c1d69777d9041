"""The commands of docs/tutorial.md, read from that page and run in order, with real weights."""

import re
import shlex
import shutil
from pathlib import Path

import onnx
from making import CHECKOUT, contents, read_csv

# A block of commands, and the block of output that may follow it.
STEP = re.compile(r"```sh\n(.*?)\n```(?:\n\n```text\n(.*?)\n```)?", re.DOTALL)
HERE_DOCUMENT = re.compile(r"cat > (\S+) <<'END'\n(.*\n)END", re.DOTALL)
# On another CPU one more image may be flagged, which the tutorial's answers do not cover.
MAY_BE_ABSENT = {"Nothing is left for you to review."}


def forms(text):
    """Each line without what depends on the machine: figures, lists of counts, and the device."""
    lines = [re.sub(r": \d.*", ":", line) for line in text.splitlines()]
    return {re.sub(r"\d[\d.,]*|cpu|cuda|mps", "#", line) for line in lines}


def stop_at_once(server):
    """What Ctrl-C does to the review page's server."""
    server.task_dispatcher.shutdown()
    server.close()


def test_the_tutorial_ends_in_a_clean_dataset_and_a_model(cli, tmp_path, monkeypatch):
    sample = shutil.copytree(CHECKOUT / "sample_data", tmp_path / "sample_data")
    originals, opened = contents(sample), []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NLCLEAN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", stop_at_once)

    printed = {}
    for command, quoted in STEP.findall((CHECKOUT / "docs/tutorial.md").read_text("utf-8")):
        if document := HERE_DOCUMENT.fullmatch(command):
            Path(document[1]).write_text(document[2])
            continue
        program, *words = shlex.split(command.replace("\\\n", ""))
        result = cli(*words)
        assert (program, result.status) == ("nlclean", 0), result.err
        printed[words[0]] = result.err + result.out
        assert forms(quoted) - MAY_BE_ABSENT <= forms(printed[words[0]])
    assert list(printed) == ["check", "clean", "review", "apply", "predict"]
    assert f"Reviewing at {opened[0]}" in printed["review"]
    assert contents(sample) == originals
    assert {entry.name for entry in tmp_path.iterdir()} == {"sample_data", "tutorial", "cache"}

    # The sample's file names are unique, so a name follows an image into the cleaned dataset.
    truth = {Path(row["path"]).name: row["label"] for row in read_csv(sample / "truth.csv")}
    labels = {file.name: file.parent.name for file in tmp_path.glob("tutorial/clean/*/*/*")}
    assert 345 <= len(labels) <= 348
    assert all(truth[name] for name in labels)  # junk has no true label
    assert sum(label != truth[name] for name, label in labels.items()) <= 3
    assert labels["0125.png"] == "t-shirt"
    changes = {row["path"]: row for row in read_csv(tmp_path / "tutorial/clean.changes.csv")}
    assert changes["dress/0125.png"]["origin"] == "answers.csv, line 2"

    model = onnx.load(tmp_path / "tutorial/model.onnx")
    assert [output.name for output in model.graph.output] == ["logits", "probabilities", "content"]
    predictions = read_csv(tmp_path / "tutorial/predictions.csv")
    assert len(predictions) == len(list(tmp_path.glob("tutorial/clean/test/*/*"))) >= 68
    assert f"learnt from 0 of the {len(predictions)} images" in printed["predict"]
    right = [row["label"] == truth[Path(row["path"]).name] for row in predictions]
    assert sum(right) >= 0.9 * len(right)
