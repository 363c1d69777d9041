"""Joins bare lists of each split's images to the tables of their labels, as in Clothing1M."""

from dataclasses import replace

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest, path_key, split_role, words_of
from cleanlab_cs.dataset.storage.places import name_of
from cleanlab_cs.dataset.tables import names_beside
from cleanlab_cs.errors import count, some
from cleanlab_cs.progress import Observer


def has_labels(part: Manifest) -> bool:
    return bool((part.rows["label"] != "").any())


def join_by_file(parts: list[Manifest], observer: Observer) -> list[Manifest]:
    """All the parts have one root. A labelled image that no list has is a training image,
    unless the training images are listed too.
    """
    is_split = [bool((part.rows["split"] != "").any()) for part in parts]
    bare = [at for at, part in enumerate(parts) if is_split[at] and not has_labels(part)]
    tables = [at for at, part in enumerate(parts) if has_labels(part) and not is_split[at]]
    if not (bare and tables):
        return parts
    files = {at: parts[at].rows["file"].map(path_key) for at in (*bare, *tables)}
    pieces = {at: [part] for at, part in enumerate(parts)}
    listed, lists_training = set[str](), False
    for at in bare:
        rest, taken = files[at], list[Manifest]()
        for best in sorted(tables, key=lambda t: _fit(parts, files, at, t), reverse=True):
            if len(found := rest[rest.isin(files[best])]):
                taken.append(_looked_up(parts[at], found, parts[best], files[best]))
                rest = rest.drop(found.index)
                observer.notice(
                    f"{name_of(parts[at].source)} takes {count(len(found), 'label')} from "
                    f"{name_of(parts[best].source)}."
                )
        if taken:
            pieces[at] = [*taken, parts[at].select(rest.index)]
            listed.update(files[at])
            lists_training |= "train" in map(split_role, parts[at].rows["split"].unique())
    for at in tables:
        unlisted = parts[at].select(~files[at].isin(listed))
        if lists_training and len(unlisted.rows) < len(parts[at].rows):
            why = f"in {some([name_of(unlisted.source)])}, but in no split's list"
            left_out = {**unlisted.left_out, **dict.fromkeys(unlisted.rows["path"], why)}
            unlisted = replace(unlisted.select(unlisted.rows.index[:0]), left_out=left_out)
        pieces[at] = [unlisted]
    return [piece for each in pieces.values() for piece in each]


def _fit(
    parts: list[Manifest], files: dict[int, pd.Series], bare: int, table: int
) -> tuple[int, int]:
    """Where tables overlap, a list belongs with the one that has most of it, or a name like its."""
    ours, theirs = (set(words_of(name_of(parts[at].source))) for at in (bare, table))
    return int(files[bare].isin(files[table]).sum()), len(ours & theirs)


def _looked_up(bare: Manifest, wanted: pd.Series, table: Manifest, held: pd.Series) -> Manifest:
    """The table's rows for those files, in the list's order, with its splits and its columns."""
    pairs = pd.merge(
        wanted.rename("key").rename_axis("listed").reset_index(),
        held.rename("key").rename_axis("labelled").reset_index(),
    )
    found = table.select(pd.Index(pairs["labelled"]))
    own = bare.extra.loc[pairs["listed"]].set_axis(found.extra.index)
    extra = pd.concat([found.extra, own.rename(columns=names_beside(own, found.extra))], axis=1)
    return replace(found.assign(split=bare.rows["split"][pairs["listed"]].to_numpy()), extra=extra)
