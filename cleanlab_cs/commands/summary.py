"""What `audit` prints at its end."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

from cleanlab_cs import shell
from cleanlab_cs.commands.terminal import command, say
from cleanlab_cs.errors import count, some

_CLASSES, _NAME = 10, 20
_FEWEST_DOUBTS = 10  # fewer are not worth a second audit
PROBLEMS = {
    "unreadable": "unreadable",
    "missing": "missing",
    "unlabeled": "without a label",
    "too_few": "in classes too small to judge",
    "rare_tag": "among the tags that too few images have or lack",
    "dropped": "dropped by an answer",
    "duplicate": "byte-identical copies",
    "class_name": "suspicious class names",
    "left_out": "left out",
    "encoding": "with names that may be garbled",
    "wrong_size": "with another size than their annotations state",
    "unrotated": "with boxes that were drawn before an EXIF rotation",
    "rotated": "with an EXIF rotation that may not fit their boxes",
    "no_size": "with a stated size of 0",
    "no_annotations": "with no file of annotations",
    "no_image": "annotated, but with no image",
    "no_box": "annotated, but with no box",
    "repeated_id": "with an id that is used twice",
    "repeated": "listed twice",
    "empty": "with no area",
    "reversed": "with reversed corners",
    "outside": "outside the image",
    "unknown_class": "of an unknown class",
    "overlaid": "exactly on another box",
}


def print_summary(summary: dict[str, Any], with_warnings: bool = True) -> None:
    from cleanlab_cs.reports import shortcuts  # imports pandas, which would slow down --help

    counts = summary["counts"]
    others = PROBLEMS | {"outliers": "outlier" if counts["outliers"] == 1 else "outliers"}
    if junk := counts.get("outliers_off_topic"):
        others["outliers"] += f" ({junk:,} of them counted as off topic)"
    if summary["classes"]:
        _print_labels(summary)
    elif summary["tags"]:
        print_tags(summary)
    elif summary["boxes"]:
        print_boxes(summary)
    else:
        say(f"\n{count(counts['images'], 'image')}.")
        del others["unlabeled"]
    leaks = counts["extra_copies_across_splits"]
    disputed = counts["duplicate_groups_with_different_labels"]
    details = [f"{leaks:,} across splits"] * bool(leaks)
    if (batch := summary["batch"]) and batch["copies"]:
        held = ", ".join(f"{size:,} in {name}" for name, size in batch["copies_by_split"].items())
        details = [f"{batch['copies']:,} of the reference's images{f' ({held})' * bool(held)}"]
    details += [f"{count(disputed, 'picture')} under different labels"] * bool(disputed)
    if differ := (summary["boxes"] or {}).get("copies_that_differ"):
        details.append(f"{count(differ, 'picture')} with different boxes")
    _finding("Spare copies", counts["extra_copies"], details)
    _finding("Defects", counts["defects"], [f"{n:,} {k}" for k, n in summary["defects"].items()])
    if also := [f"{counts[key]:,} {words}" for key, words in others.items() if counts.get(key)]:
        say(f"Also: {', '.join(also)}.")
    for name, split in list(summary["noise_by_split"].items())[:10]:
        say(
            f"In {name or 'no split'}, {split['label_issues']:,} of {split['images']:,} labels "
            "look wrong."
        )
    if splits := summary["trained_on"]["splits"]:
        say(f"The classifier learnt from {', '.join(splits)} only.")
    if summary["quality"]:
        _print_quality(summary["quality"], summary["class_names"])
    print_annotators(summary)
    if with_warnings:
        for warning in summary["warnings"]:
            say(f"\nWarning: {warning}")
        if notice := shortcuts.notice(summary):
            say(f"\n{notice}")


def print_tags(summary: dict[str, Any]) -> None:
    if not (tags := summary["tags"]):
        return
    counts, shown = summary["counts"], summary["class_names"]
    say(
        f"\n{counts['label_issues']:,} of {count(counts['images'], 'image')} seem to have a wrong "
        f"or a missing tag. {count(len(tags['judged']), 'tag was', 'tags were')} judged."
    )
    if rare := tags["too_few"]:
        say(f"Not judged, since too few images have them or lack them: {some(rare, 8)}.")
    for title, kind in (("Forgotten", "forgotten"), ("Do not belong", "stray")):
        _finding(title, tags[kind], _commonest(tags["by_tag"], kind, shown))


def print_boxes(summary: dict[str, Any]) -> None:
    if not (boxes := summary["boxes"]):
        return
    counts, issues = summary["counts"], dict(boxes["issues"])
    say(
        f"\n{counts['label_issues']:,} of {count(counts['images'], 'image')} seem to have a wrong "
        f"or a missing box. {boxes['judged']:,} of {boxes['given']:,} boxes were judged."
    )
    if rare := boxes["too_few"]:
        say(f"Not judged, since they have too few boxes: {some(rare, 8)}.")
    for kind in ("wrong_class", "spurious", "loose", "missing"):
        most = _commonest(boxes["by_class"], kind, summary["class_names"])
        _finding(kind.replace("_", " ").capitalize(), issues.pop(kind), most)
    _finding(
        "Malformed", sum(issues.values()), [f"{n:,} {PROBLEMS[k]}" for k, n in issues.items() if n]
    )
    if others := boxes["other_problems"]:
        say(f"nlclean check --boxes lists {count(others, 'more problem')} in the files.")


def _commonest(by_name: dict[str, Any], kind: str, shown: dict[str, str]) -> list[str]:
    sizes = Counter({name: own[kind] for name, own in by_name.items() if own[kind]})
    most = [f"{size:,} {shown.get(name, name)}" for name, size in sizes.most_common(4)]
    return most + ["and others"] * (len(sizes) > len(most))


def print_annotators(summary: dict[str, Any]) -> None:
    if not (votes := summary["votes"]) or votes["accuracy"] is None:
        return
    say(
        f"\nOf {count(votes['answers'], 'answer')} by {count(votes['annotators'], 'annotator')}, "
        f"about {votes['accuracy']:.0%} are right. The run's annotators.csv lists everybody."
    )
    for row in (row for row in votes["poorest"] if row["high"] < votes["accuracy"]):
        mistake = f", and most often labels {row['usual_mistake']}" * bool(row["usual_mistake"])
        say(
            f"  {some([row['annotator']])} is right in {row['low']:.0%} to {row['high']:.0%} of "
            f"{count(row['answers'], 'answer')}{mistake}."
        )


def exit_by_gate(result: dict[str, Any] | None, folder: Path) -> None:
    from cleanlab_cs.reports.gate import in_words  # imports pandas, which would slow down --help

    if result:
        say(f"\n{in_words(result)} {folder / 'summary.md'} is a summary for a pull request.")
        if not result["passed"]:
            sys.exit(3)


def print_next_steps(summary: dict[str, Any], folder: Path, which: list[Any]) -> None:
    from cleanlab_cs.cleaning.advice import unused_output  # imports pandas, which is slow

    counts, is_batch = summary["counts"], bool(summary["reference"])
    if counts["off_topic"] and not (summary["settings"]["use_names"] or is_batch):
        say("\nIf the class names are real words, --use-names finds off-topic pictures better.")
    tags = ", and tags.csv each tag" * bool(summary["tags"])
    boxes = ", and boxes.csv each box" * bool(summary["boxes"])
    say(
        f"\nThe report is {folder / 'report.html'}, and report.csv beside it lists every "
        f"image{tags}{boxes}.\n"
        f"To look at the flagged images and decide, run:\n  {command('review', *which)}"
    )
    print_doubts(summary, folder, "audit", folder_flag="--out" if which else None)
    if counts["auto_relabel"] or counts["auto_drop"] or is_batch:
        say(
            f"To {'correct the boxes of' if boxes else 'relabel'} {counts['auto_relabel']:,} "
            f"{'images ' * bool(boxes)}and drop {counts['auto_drop']:,} without "
            f"looking, which leaves {counts['needs_review']:,} for review, "
            f"{'and to write the batch together with the reference, ' * is_batch}run:\n"
            f"  {command('apply', '--auto', '--out', unused_output(summary), *which)}"
        )
    if (summary["classes"] or tags) and not (summary["settings"]["embeddings"] or is_batch):
        say(f"To export the classifier, run:\n  {command('export', 'model.onnx', *which)}")


def print_doubts(
    summary: dict[str, Any], folder: Path, name: str, *flags: str, folder_flag: str | None
) -> None:
    """`name` is the command that made the run, and `flags` are what it needs to run again.

    `folder_flag` is the flag that named the run's folder, which cannot take a second audit.
    """
    from cleanlab_cs.cleaning.advice import unused_folder  # imports pandas, which is slow

    if summary["counts"].get("doubts", 0) >= _FEWEST_DOUBTS:
        if folder_flag:
            flags += (folder_flag, str(unused_folder(summary["source"], str(folder.absolute()))))
        say(
            "Start on that page's Doubts screen, where each answer teaches about many labels. "
            f"Afterwards, repeat your {name} command, and add:\n"
            f"  {shell.line([*flags, '--decisions', folder])}"
        )


def _print_labels(summary: dict[str, Any]) -> None:
    counts, whose = summary["counts"], "majority " * bool(summary["votes"])
    if (rate := summary["estimated_noise_rate"]) is None:
        say(f"\n{count(counts['images'], 'image')}, with no label that could be judged.")
    else:
        say(
            f"\n{counts['label_issues']:,} of {counts['ok']:,} {whose}labels look wrong. "
            f"The estimated share of wrong labels is {rate:.1%}."
        )
    _finding("Another class", counts["other_class"], [])
    for confusion in summary["confusions"][:5]:
        pair = confusion["given_label"], confusion["predicted_label"]
        given, predicted = (summary["class_names"].get(label, label) for label in pair)
        say(f"  {confusion['count']:>20,}  {given} -> {predicted}")
    _finding("Off topic", counts["off_topic"], [])


def _print_quality(figures: dict[str, Any], shown: dict[str, str]) -> None:
    from cleanlab_cs.reports import quality  # imports pandas, which would slow down --help

    title = "Test accuracy" if figures["scored_on"] == "test" else "The classifier's accuracy"
    say("\n".join([f"\n{title}: {quality.headline(figures)}", *quality.caveats(figures)]))
    matrix, classes = quality.confusion_matrix(figures, _CLASSES), figures["recall_by_class"]
    names = [shown.get(label, label) for label in matrix.index]
    names = [name if len(name) <= _NAME else f"{name[: _NAME - 3]}..." for name in names]
    left, cell = max(5, *map(len, names)), max(3, len(str(matrix.to_numpy().max())) + 1)
    numbers = "".join(f"{number:>{cell}}" for number in range(1, len(names) + 1))
    say(
        "\nEach row counts the classifier's answers for one label. Recall is the share that agree."
        f"\n     {'label':<{left}}  recall  as:{numbers}"
    )
    for number, (label, row) in enumerate(matrix.iterrows()):
        cells = "".join(f"{n or '.':>{cell}}" for n in row)
        say(
            f"  {number + 1:>2} {names[number]:<{left}}{classes[label]['recall']:>8.1%}     {cells}"
        )
    if len(classes) > len(names):
        say(f"  These are the weakest of {len(classes):,} classes. summary.json has them all.")


def _finding(title: str, number: int, details: list[str]) -> None:
    say(f"  {title:<13}{number:>7,}  {', '.join(details)}".rstrip())
