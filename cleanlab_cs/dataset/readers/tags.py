"""`--tags`: finds the tags among the columns of a manifest that was read without labels."""

import re
from dataclasses import replace

import pandas as pd

from cleanlab_cs.dataset import classes
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.readers import repeated_rows, tag_columns, tag_lists
from cleanlab_cs.dataset.source_values import numbered_names
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.dataset.tags.cells import HAS, UNKNOWN, ListStyle, state_of
from cleanlab_cs.dataset.tags.table import NO_TAG, Tags
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

_OF_PRESENCE = re.compile(r"confidence|presen(?:t|ce)|value|state|given|has\w*|positive|label")
_MOSTLY = 0.9  # of the pairs of an image and a tag. If so many have a line, lines mean nothing.


def with_tags(
    manifest: Manifest, named: str | None, separators: str | None, observer: Observer
) -> Manifest:
    """`named` is `--label-column`. An image whose tags are not known stays `unlabeled`."""
    manifest = replace(manifest, extra=tag_columns.with_one_spelling(manifest.extra))
    names, are_states = tag_columns.find(manifest.source, manifest.extra, named, separators)
    if are_states:
        taken = manifest.extra[[*names, *[NO_TAG] * (NO_TAG in manifest.extra)]]
        tags = Tags(shape="columns", columns=names, written=taken.astype("category"))
        known = pd.Series((tags.states(taken.index, names) != UNKNOWN).any(1), taken.index)
        manifest = replace(manifest, extra=manifest.extra.drop(columns=list(taken)))
    else:
        manifest, tags = _from_one_column(manifest, names[0], separators)
        known = _known_in_lists(manifest, tags)
    present = manifest.present()
    manifest = replace(manifest, tags=tags).marked(present & known, "ok", "")
    manifest = manifest.marked(present & ~known, "unlabeled", "its tags are not known")
    _say_what_was_read(manifest, tags, observer)
    return manifest


def _from_one_column(
    manifest: Manifest, name: str, separators: str | None
) -> tuple[Manifest, Tags]:
    cells, others = manifest.extra[name], manifest.extra.drop(columns=name)
    image, where = repeated_rows.image_numbers(manifest), f"Column {name!r} of {manifest.source}"
    style = tag_lists.style_of(cells, image, separators, where)
    style = replace(style, numbered=numbered_names(manifest, name))
    _require_lists(cells, style, where)
    if style.separators or style.brackets:
        tags = Tags(shape="list", columns=[name], written=cells.to_frame(), style=style)
        return replace(manifest, extra=others), tags
    varying = repeated_rows.varying_columns(others, image)
    is_complete = len(cells) >= _MOSTLY * image.nunique() * cells.nunique()
    for other in (n for n in varying if is_complete or _OF_PRESENCE.fullmatch(column_key(n))):
        if {HAS} < set(map(state_of, others[other][others[other] != ""].unique())) - {None}:
            raise InputError(
                f"Column {other!r} of {manifest.source} seems to say whether each line's tag is "
                f"there. Keep only the lines where it is {HAS}, or give each tag a column."
            )
    written = manifest.extra[[name, *varying]].set_axis(image.to_numpy())
    joined = repeated_rows.one_row_each(manifest, image, others.drop(columns=varying), "tags")
    return joined, Tags(shape="rows", columns=[name], written=written, style=style)


def _require_lists(cells: pd.Series, style: ListStyle, where: str) -> None:
    lists = []
    for cell in filter(None, cells.unique()):
        try:
            lists.append(style.items(cell))
        except ValueError:
            raise InputError(
                f"{where} has {some([cell])}, which is not a plain list of tags like its other "
                'cells. Write it as ["cat", "dog"].'
            ) from None
    lengths, items = set(map(len, lists)), [item for own in lists for item in own]
    if (
        len(lengths) == 1 < min(lengths)
        and pd.to_numeric(pd.Series(items), "coerce").abs().le(1).all()
    ):
        raise InputError(
            f"{where} holds vectors of numbers, which do not name their tags. Give each tag a "
            "column, or list the names of each image's tags."
        )


def _known_in_lists(manifest: Manifest, tags: Tags) -> pd.Series:
    """A blank is no tag, unless its whole split has none, or other cells say that with `[]`."""
    rows = manifest.rows
    has_any = pd.Series(rows.index.isin(tags.pairs["row"]), rows.index)
    known = has_any.groupby(rows["split"]).transform("any")
    cells = tags.written[tags.columns[0]]
    return known & (cells != "") if tags.style.brackets and (cells == "[]").any() else known


def _say_what_was_read(manifest: Manifest, tags: Tags, observer: Observer) -> None:
    rows, first = manifest.rows, tags.columns[0]
    origin = {
        "list": f"the lists in column {first!r}",
        "columns": f"one column each ({some(tags.columns)})",
        "rows": f"column {first!r}, one on each line",
    }[tags.shape]
    sizes = tags.pairs["row"].value_counts(sort=False).clip(upper=3)
    row = sizes.idxmax() if len(sizes) else rows.index[0]
    path, own = some([rows["path"][row]]), some(tags.of_rows(pd.Index([row]))[0]) or "none"
    observer.notice(f"Read {count(len(tags.names), 'tag')} from {origin}: {path} has {own}.")
    if unknown := int((rows["status"] == "unlabeled").sum()):
        observer.notice(f"No tag is known, and none is judged, for {count(unknown, 'image')}.")
    for alike in classes.lookalike_names(pd.Series(tags.names, dtype=object))[:10]:
        observer.notice(f"Tags {some(alike)} look like one name. They are kept apart.")
