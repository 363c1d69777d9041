"""`audit --decisions`: people's answers become a dataset's trusted labels."""

from pathlib import Path

import pandas as pd

from cleanlab_cs import run
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.review.answers.answer import Answer
from cleanlab_cs.review.answers.matching import Matcher
from cleanlab_cs.review.answers.reading import Files, as_paths, read_answers


def with_decisions(manifest: Manifest, decisions: Files, observer: Observer) -> Manifest:
    """`manifest` with the decided labels and drops, and those rows marked `reviewed`."""
    rows = manifest.rows
    if not (files := as_paths(decisions)):
        return manifest
    labels = sorted(set(rows["label"]) - {""})
    matcher = Matcher(rows[["path", "digest"]].assign(given_label=rows["label"]), labels)
    answers = [answer for file in files for answer in _answers(file, matcher)]
    if not answers:
        raise InputError(
            f"--decisions {some(files)} holds no answer from a person. Review some images first, "
            "or fill the report's decision column."
        )
    settled = matcher.settle(answers, new_classes=False, observer=observer)
    decided = pd.Series({row: answer.label for row, answer in settled.agreed.items()}, dtype=object)
    decided = decided[manifest.present()[decided.index].to_numpy()]
    labelled = decided.dropna()
    observer.notice(f"Trusting {count(len(decided), 'decision')}.")
    if settled.conflicts:
        paths = rows["path"][list(settled.conflicts)]
        observer.notice(f"Answers conflict, and are not used, for {some(paths)}.")
    relabelled = rows["label"].mask(rows.index.isin(labelled.index), labelled.astype(str))
    return (
        manifest.assign(label=relabelled, reviewed=rows.index.isin(decided.index))
        .marked(labelled.index, "ok", "")
        .marked(decided.index[decided.isna()], "dropped", "a reviewer dropped it")
    )


def _answers(file: Path, matcher: Matcher) -> list[Answer]:
    """A file in a run's folder is read against that run, whose earlier decisions still stand."""
    folder = file if file.is_dir() else file.parent
    if not (folder / run.SUMMARY).is_file():
        return read_answers(file, matcher)
    earlier = run.Run(folder)
    images = earlier.report.assign(digest=earlier.files["digest"])
    answers = read_answers(file, Matcher(images, earlier.labels))
    answered = {answer.path for answer in answers}
    return answers + [a for a in carried_over(earlier).values() if a.path not in answered]


def carried_over(earlier: run.Run) -> dict[int, Answer]:
    """The decisions that a run was audited with, by row."""
    reviewed = earlier.report[earlier.report["reviewed"]]
    return {
        row: Answer(path, None if status == "dropped" else label, "audit --decisions", digest)
        for row, path, label, status, digest in zip(
            reviewed.index,
            reviewed["path"],
            reviewed["given_label"],
            reviewed["status"],
            earlier.files["digest"][reviewed.index],
            strict=True,
        )
    }
