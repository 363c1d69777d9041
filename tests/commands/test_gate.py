"""The gate for CI, and the summary for a pull request."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from batches import CLASSES
from hypothesis import given
from hypothesis import strategies as st
from making import CHECKOUT, flags, picture, save, tree
from markdown_it import MarkdownIt

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.errors import some
from cleanlab_cs.reports import gate


def test_a_failed_gate_exits_with_3_after_the_report(week, tmp_path, tiny, cli):
    words = ["audit", week / "new", "--against", week / "old", "--out", tmp_path / "run"]
    said = cli(*words, "--fail-on", "leaks,new-classes", *flags(tiny))
    assert said.status == 3
    assert "The gate failed: 9 of 57 images (15.8%)" in said.out
    assert (tmp_path / "run/report.html").is_file()
    assert "**The gate failed" in (tmp_path / "run/summary.md").read_text("utf-8")


def test_clean_writes_a_dataset_only_if_the_gate_passes(week, tmp_path, tiny, cli):
    words = ["clean", week / "new", "--against", week / "old", "--out", tmp_path / "both"]
    words += ["--run-dir", tmp_path / "run", *flags(tiny), "--fail-on", "leaks"]
    assert cli(*words, "--fail-above", "0.035").status == 3
    assert not (tmp_path / "both").exists()
    said = cli(*words, "--fail-above", "3.6%")  # 2 of 57
    assert (said.status, "Using the finished audit" in said.err) == (0, True)
    assert "**The gate passed" in (tmp_path / "run/summary.md").read_text("utf-8")
    assert cli(*words[:-2], "--overwrite").status == 0
    assert "gate" not in (tmp_path / "run/summary.md").read_text("utf-8")


def test_a_clean_batch_passes_and_an_unreadable_file_does_not(week, tmp_path, tiny):
    tree(tmp_path / "new", CLASSES, each=12, first=700)
    asked = tiny | {"against": week / "old", "fail_above": 0}
    assert cleanlab_cs.audit(tmp_path / "new", out=tmp_path / "a", **asked).gate["passed"]
    (tmp_path / "new/red/page.png").write_text("<html>")
    result = cleanlab_cs.audit(tmp_path / "new", out=tmp_path / "b", **asked).gate
    assert (result["passed"], result["flagged"], result["by_kind"]["defects"]) == (False, 1, 1)


@pytest.mark.parametrize("text", ["0.05", "5%", " 5 % ", "0,05", 0.05, ".05"])
def test_a_share_as_people_type_it(text):
    assert gate.gate_of("Off_Topic; labels", text, False) == (("off-topic", "labels"), 0.05)


@pytest.mark.parametrize(
    ("kinds", "share", "message"),
    [
        ("label", None, "--fail-on 'label' is not known"),
        ("", None, "--fail-on '' is not known"),
        ("new-classes", None, "needs a reference"),
        (None, "5", "Write 0.05 or 5%"),
        (None, -0.1, "Write 0.05 or 5%"),
    ],
)
def test_a_gate_that_cannot_be_meant_is_refused(kinds, share, message):
    with pytest.raises(InputError, match=message):
        gate.gate_of(kinds, share, False)


@given(st.text("a`'\"\\<>@*[]()|_ \n#&", min_size=1, max_size=12))
def test_a_name_in_the_summary_is_only_ever_code(name):
    sentence = f"The batch's label {some([name, 'b'])} isn't known."
    for line in (f"- {gate._code(name)} is new", f"- {gate._with_code(sentence)}"):
        (inline,) = (token for token in MarkdownIt().parse(line) if token.type == "inline")
        assert {token.type for token in inline.children} == {"text", "code_inline"}
        plain = "".join(token.content for token in inline.children if token.type == "text")
        assert plain in (" is new", "The batch's label ,  isn't known.")


@pytest.mark.skipif(sys.platform == "win32", reason="the example's runner has bash")
def test_the_manuals_workflow_fails_a_leak_and_leaves_a_summary(week, tmp_path, tiny):
    page = (CHECKOUT / "docs/how-to/batches.md").read_text("utf-8")
    (job,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])["jobs"].values()
    check, summary = (step["run"] for step in job["steps"] if "id" in step)
    shutil.copytree(week / "old", tmp_path / "data/dataset")
    save(picture(0, 40), tmp_path / "data/incoming/red/of the test split.png")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"GITHUB_STEP_SUMMARY": str(tmp_path / "page.md"), "PATH": path}

    def status(script, *more):
        words = ["bash", "-ec", f'{script.strip()} "$@"', "step", *more]
        return subprocess.run(words, cwd=tmp_path, env=env, check=False).returncode

    assert (status(check, *flags(tiny)), status(summary)) == (3, 0)
    assert "repeats `test/red/red 40.png`" in (tmp_path / "page.md").read_text("utf-8")
