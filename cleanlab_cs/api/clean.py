"""`clean` runs an audit, and then `apply --auto` on it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from cleanlab_cs import shell, workspace
from cleanlab_cs.api.apply import Applied, apply
from cleanlab_cs.api.audit import audit, requested
from cleanlab_cs.arguments import checked
from cleanlab_cs.cache_folder import cache_folder
from cleanlab_cs.cleaning import advice, box_output, merging, splits
from cleanlab_cs.cleaning.answers.decided import has_answers
from cleanlab_cs.cleaning.destination import Destination
from cleanlab_cs.cleaning.output import require_writable
from cleanlab_cs.dataset.source import Source
from cleanlab_cs.dataset.storage.places import Place, as_place
from cleanlab_cs.errors import InputError
from cleanlab_cs.pipeline.audit import run_audit
from cleanlab_cs.pipeline.model_file import require_model_name
from cleanlab_cs.pipeline.read import hashed, read, request_of
from cleanlab_cs.progress import LOG, QUIET, Observer, Stopwatch
from cleanlab_cs.reports import gate, shortcuts
from cleanlab_cs.run import RUNS_FOLDER, Run
from cleanlab_cs.settings import Settings
from cleanlab_cs.signatures import with_parameters_of


@checked
@with_parameters_of(audit)
def clean(
    source: Source,
    *,
    out: str | Path,
    split: str | Mapping[str, float] | None = None,
    group_column: str | None = None,
    model: str | Path | None = None,
    link: bool = False,
    convert: bool = False,
    overwrite: bool = False,
    dry_run: bool = False,
    thorough: bool | None = None,
    run_dir: str | Path | None = None,
    observer: Observer = LOG,
    **flags: Any,
) -> Applied:
    """Audit `source`, act on the sure verdicts, and write the corrected dataset to `out`.

    It takes the arguments of `audit`, except that the run's folder is `run_dir`. Those about the
    output mean what they do in `apply`, and the result is the same `Applied`.

    A finished run of the same images, labels and flags is used again, with its answers. Unless
    `thorough` is given, a larger backbone also judges a dataset in which many labels look wrong.
    If a gate fails, no dataset is written, and `run.gate` of the result says why.
    """
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "TORCHELASTIC_RUN_ID" in os.environ:
        raise InputError(
            "clean runs in one process. Run nlclean audit under torchrun, then apply --auto."
        )
    destination = Destination.of(out, link, convert, overwrite)
    shares = splits.parse_shares(split) if split else {}
    sources, settings = requested(flags | {"source": source, "thorough": bool(thorough)})
    if settings.boxes:
        box_output.refuse_flags(split, group_column, convert, model)
    is_batch = sources.against is not None
    asked_gate = gate.gate_of(flags["fail_on"], flags["fail_above"], is_batch)
    merging.refuse_new_splits(is_batch and split)
    if thorough is None and not is_batch and _has_the_default_features(settings):
        settings = replace(settings, thorough_if_noisy=True)
    model_file = Path(model).expanduser().absolute() if model else None
    if model_file:
        require_model_name(model_file)
        destination.check_outside(model_file, "The model", "--model")
        settings = _for_a_model(settings, bool(shares))
    place = workspace.RunPlace(Path(run_dir).expanduser() if run_dir else None, "--run-dir", True)
    destination.check([*_named_places(source), *_named_places(sources.against)], [], True, QUIET)
    destination.check_outside(place.folder or RUNS_FOLDER, "The run", "--run-dir")

    # Check the output and the flags now, so that a mistake does not cost a whole audit.
    watch = Stopwatch()
    datasets = read(sources, settings, place, observer)
    manifest, reference = datasets.manifest, datasets.reference
    for dataset in filter(None, (manifest, reference)):
        destination.check_apart(dataset)
        if group_column:
            given_splits = (reference or manifest).rows["split"]
            splits.group_values(dataset.extra, group_column, given_splits, shares)
        require_writable(dataset.select(dataset.present()), destination)

    earlier, run = workspace.finished_runs(place), None
    if any(place.folder or each.summary["source"] == str(manifest.source) for each in earlier):
        datasets = hashed(datasets, settings, observer)
        run = workspace.reusable(earlier, place, request_of(datasets, settings), settings.train)
    if not flags["decisions"]:
        passed_over = takewhile(lambda other: other is not run, earlier)
        _mention_unused_answers(passed_over, str(manifest.source), dry_run, observer)
    if run:
        observer.notice(f"Using the finished audit in {run.folder}, and its answers.")
    else:
        cache = cache_folder(flags["cache_dir"])
        run = run_audit(datasets, settings, place, cache, watch, observer)
    for warning in run.summary["warnings"]:
        observer.notice(f"Warning: {warning}")
    if notice := shortcuts.notice(run.summary):
        observer.notice(notice)
    gate.record(run, asked_gate)
    dry_run = dry_run or not (run.gate or {}).get("passed", True)
    done = apply(
        out=out,
        run=run,
        auto=True,
        split=split,
        group_column=group_column,
        seed=flags["seed"],
        model=model,
        link=link,
        convert=convert,
        overwrite=overwrite,
        new_classes=flags["new_classes"],
        dry_run=dry_run,
        observer=observer,
    )
    if dry_run:
        return done
    given = {
        "--out": destination.path.absolute(),
        "--split": ",".join(f"{name}={share}" for name, share in shares.items()),
        "--group-column": group_column,
        "--seed": flags["seed"],
        "--model": model_file,
    }
    words = [str(word) for pair in given.items() if pair[1] for word in pair]
    advice.remember_clean(
        run.folder, [*words, *["--link"] * link, *["--convert"] * convert, "--overwrite"]
    )
    return done


def _named_places(source: Source | None) -> list[Place]:
    """The inputs that are known before the source is read. Data in memory has none."""
    given = [source] if isinstance(source, str | Path) else source
    return [as_place(each) for each in given] if isinstance(given, Sequence) else []


def _mention_unused_answers(
    runs: Iterable[Run], source: str, dry_run: bool, observer: Observer
) -> None:
    """Tell the user about the newest run of `source` that has answers, if there is one."""
    for run in runs:
        if run.summary["source"] == source and has_answers(run):
            words = ["--decisions", run.folder, *["--overwrite"] * (not dry_run)]
            observer.notice(
                f"The answers in {run.folder} are not used, since the images, labels or flags "
                f"have changed. To keep them, add {shell.line(words)}."
            )
            return


def _has_the_default_features(settings: Settings) -> bool:
    """A user who chose the features, or who works offline, must not get another backbone."""
    own = settings.backbone or settings.weights or settings.embeddings or settings.pretrain
    return not own and settings.train != "scratch"


def _for_a_model(settings: Settings, splits_later: bool) -> Settings:
    """Freeze the backbone if a split follows, or it would learn the images that are held out."""
    if settings.no_labels or settings.embeddings:
        flag = "--no-labels" if settings.no_labels else "--embeddings"
        raise InputError(f"--model needs a classifier, and {flag} makes none. Leave one out.")
    if not splits_later:
        return settings
    if settings.train not in ("auto", "frozen") or settings.pretrain:
        raise InputError(
            "--model with --split needs a frozen backbone, since one that trains would learn the "
            "images that are held out afterwards. Clean with --split first, and then clean the "
            "result with --model and your training flags."
        )
    return replace(settings, train="frozen")
