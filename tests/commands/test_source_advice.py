"""Where a message about a source advises a flag, following that advice reads the source rightly."""

import shlex
import shutil

import crafted
import pytest
from layouts import EVERY, KINDS, put
from making import write_csv

import cleanlab_cs
from cleanlab_cs import InputError

RIGHT = "with 24 images in 3 classes"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    top = tmp_path_factory.mktemp("sources")
    rows = []
    for n, kind, _ in EVERY:
        put(top, f"sites/{'ns'[n % 2] * 2}/{KINDS[kind]}/{n}.png", n)
        put(top, f"one/site/{KINDS[kind]}/{n}.png", n)
        put(top, f"named/{KINDS[kind]}_{n}.png", n)
        put(top, f"flat/thumbs/t{n}.png", n)
        rows.append((put(top / "flat", f"full/f{n}.png", n), KINDS[kind], n))
    (top / "elsewhere").mkdir()
    for name, header, cells in [
        ("flat/good.csv", "path,label", lambda path, label, n: (path, label)),
        ("elsewhere/m.csv", "path,label", lambda path, label, n: (path, label)),
        (
            "flat/two_paths.csv",
            "a,b,label",
            lambda path, label, n: (f"thumbs/t{n}.png", path, label),
        ),
        ("flat/lost.csv", "path,shot,label", lambda path, label, n: (f"gone{n}.png", path, label)),
        (
            "flat/two_labels.csv",
            "path,kind,site",
            lambda path, label, n: (path, label, "ns"[n % 2]),
        ),
        ("flat/ids.csv", "path,label,kind", lambda path, label, n: (path, f"x{n}", label)),
        ("flat/empty.csv", "path,label,kind", lambda path, label, n: (path, "", label)),
        ("flat/same.csv", "path,label,kind", lambda path, label, n: (path, "animal", label)),
    ]:
        write_csv(top / name, [header.split(","), *(cells(*row) for row in rows)])
    write_csv(
        top / "flat/train.csv", [("path", "kind", "site"), *((p, c, "x") for p, c, _ in rows[:18])]
    )
    write_csv(top / "flat/test.csv", [("path", "site"), *((p, "y") for p, *_ in rows[18:])])
    shutil.copytree(top / "flat", top / "contest", ignore=shutil.ignore_patterns("thumbs"))
    for name in ("sites", "named"):
        write_csv(top / f"{name}.txt", [[f.relative_to(top)] for f in top.glob(f"{name}/**/*.png")])
    return top


@pytest.mark.parametrize(
    ("given", "advice", "following"),
    [
        ("elsewhere/m.csv", "Pass the images' folder as --root", "+ --root flat"),
        ("elsewhere/m.csv --root nowhere", "Give the folder or archive", "+ --root flat"),
        ("flat/lost.csv", "name another --path-column", "+ --path-column shot"),
        ("flat/two_paths.csv", "Choose with --path-column", "+ --path-column b"),
        ("flat/good.csv --path-column file", "Give one of 'path'", "+ --path-column path"),
        ("flat/two_labels.csv", "Choose one with --label-column", "+ --label-column kind"),
        ("flat/train.csv flat/test.csv", "Choose one with --label-column", "+ --label-column kind"),
        ("contest", "Choose one with --label-column", "+ --label-column kind"),
        ("flat/good.csv --label-column kind", "Give one of 'label'", "+ --label-column label"),
        ("flat/ids.csv", "class column with --label-column", "+ --label-column kind"),
        ("flat/empty.csv", "pass --label-column", "+ --label-column kind"),
        ("flat/same.csv", "pass --label-column", "+ --label-column kind"),
        ("sites", "add --label-level 2", "+ --label-level 2"),
        ("sites.txt", "add --label-level 3", "+ --label-level 3"),
        ("one --label-level 1", "say where with --label-level", "+ --label-level 2"),
        ("sites --label-level 0", "The first folder is 1", "+ --label-level 2"),
        ("flat/good.csv --label-level 1", "Leave the flag out", "flat/good.csv"),
        ("flat/good.csv --label-pattern {label}", "Leave the flag out", "flat/good.csv"),
        ("named.txt", "add --label-pattern '{label}_*'", "+ --label-pattern {label}_*"),
        (
            "named --label-pattern label_#",
            "--label-pattern '{label}_#'",
            "+ --label-pattern {label}_#",
        ),
        (
            "named --label-pattern {label}-#",
            "add --label-pattern '{label}_*'",
            "+ --label-pattern {label}_*",
        ),
        ("named --label-pattern {label}", "Change --label-pattern", "+ --label-pattern {label}_#"),
        ("sites --label-level 2 --label-column x", "Give one of them", "sites --label-level 2"),
        ("sites --label-level 2 --root flat", "Leave them out", "sites --label-level 2"),
        ("flat/good.csv --bands 1,2", "as in --bands 4,3,2", "+ --bands 4,3,2"),
    ],
)
def test_the_advice_works(folder, monkeypatch, cli, given, advice, following):
    monkeypatch.chdir(folder)
    assert advice in cli("check", *shlex.split(given)).err
    done = cli("check", *shlex.split(following.replace("+", given)))
    assert done.status == 0
    assert RIGHT in done.out
    assert all(f"  {kind} " in done.out for kind in KINDS)


def test_a_truth_from_elsewhere_is_scored_with_root(tmp_path):
    run = crafted.audit(crafted.dataset(tmp_path, []), tmp_path / "run")
    (tmp_path / "other").mkdir()
    rows = [(path.rpartition("/")[2], "x", path.split("/")[1]) for path in run.report["path"]]
    truth = write_csv(tmp_path / "other/truth.csv", [("path", "label", "true"), *rows])
    with pytest.raises(InputError, match="Pass the images' folder as --root"):
        cleanlab_cs.score(truth, run=run)
    with pytest.raises(InputError, match="Check --label-column"):
        cleanlab_cs.score(truth, run=run, root=tmp_path / "images")
    assert cleanlab_cs.score(truth, run=run, root=tmp_path, label_column="true").images == 10
