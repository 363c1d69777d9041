"""The rows that a place in the review page lists, and which of them make up its page."""

import numpy as np

from cleanlab_cs.review import boxes, history, queues, tags
from cleanlab_cs.review.place import Place
from cleanlab_cs.review.screens import SCREENS
from cleanlab_cs.review.state import ReviewState

_CHANGES = ("off-topic", "defect", "relabel", "copy")  # the automatic ones, gravest first


def listed(now: ReviewState, place: Place) -> np.ndarray:
    """All of them in order, with every copy of a picture."""
    screen = SCREENS[place.screen]
    filters = queues.Filters(place.given, None, place.split)
    rows = queues.filtered(now, _ordered(now, place), screen.kind, filters)
    if place.pair is not None:
        audited = now.audited
        rows = rows[
            (audited.given[rows] == place.pair) & (audited.suggested[rows] == place.suggested)
        ]
    if place.change:
        rows = rows[now.standing.automatic[rows] == place.change]
    if screen.flags:
        flagged, group = screen.flags(now)[rows], now.outcome.group[rows]
        rows = rows[~np.isin(group, group[flagged]) if place.more else flagged]
    return rows


def asked(now: ReviewState, place: Place, rows: np.ndarray) -> np.ndarray:
    """One of the listed `rows` for each question."""
    return rows if SCREENS[place.screen].per_file else queues.once_each(now, rows)


def length(now: ReviewState, place: Place) -> int:
    return len(asked(now, place, listed(now, place)))


def page(now: ReviewState, place: Place, rows: np.ndarray, first: list[int]) -> list[int]:
    """The listed `rows` that come next. Unless the list has pages, those in `first` lead."""
    screen, start = SCREENS[place.screen], place.start or 0
    if screen.paged:
        return list(rows[start : start + screen.size].tolist())
    leading = np.array(first, int)
    leading = leading[np.isin(leading, rows)]
    chosen = asked(now, place, np.concatenate([leading, rows[~np.isin(rows, leading)]]))
    if screen.kind == "duplicate":
        return files(now, int(chosen[0]))[: screen.size] if len(chosen) else []
    # A tile keeps its place in the order, whether it is marked or not.
    shown = chosen[: screen.size]
    return list((rows[np.isin(rows, shown)] if screen.usual else shown).tolist())


def confusions(now: ReviewState, place: Place) -> list[dict[str, int]]:
    return queues.confusions(now, listed(now, place._replace(pair=None)))


def settled(now: ReviewState, place: Place, first: list[int]) -> Place:
    """The place, moved on to a confusion or a tag that has images if it names none."""
    if place.screen == "tags":
        return tags.settled(now, place, first)
    if place.screen != "confusions" or (place.pair is not None and length(now, place)):
        return place
    rows = listed(now, place._replace(pair=None))
    begun = rows[np.isin(rows, first)]
    best = queues.confusions(now, begun if len(begun) else rows, 1)
    pair = (int(best[0]["given"]), int(best[0]["suggested"])) if best else (None, None)
    return place._replace(pair=pair[0], suggested=pair[1])


def _ordered(now: ReviewState, place: Place) -> np.ndarray:
    shown = now.audited.shown
    match place.screen:
        case "copies":
            return np.array([row for group in queues.groups(now) for row in group], int)
        case "confusions":
            rows = queues.ordered(now, "other_class", 0)
            return rows[now.suspect[rows]]
        case "tags":
            return tags.rows(now, place)
        case "boxes":
            return boxes.rows(now, place)
        case "automatic":
            kinds = (np.flatnonzero(shown & (now.standing.automatic == each)) for each in _CHANGES)
            return np.concatenate(list(kinds))
        case "history":
            entries = history.found(now, place.search or "")
            return np.array(list(dict.fromkeys(entry["row"] for entry in entries)), int)
        # These two keep what is dropped, so that their pages do not shift and a drop can be undone.
        case "browse":
            return np.flatnonzero(shown)
        case "like":
            return now.similarity.nearest([place.like or 0])[0][0]
    return queues.ordered(now, SCREENS[place.screen].kind, 0)


def files(now: ReviewState, row: int) -> list[int]:
    """A group's files. The best that is there comes first, and those kept earlier last."""
    copies = now.copies(row)
    best = next(filter(now.run.store.exists, copies[:3]), next(iter(copies), None))
    return sorted(copies, key=lambda each: (each != best, now.outcome.is_kept(each, "copy")))
