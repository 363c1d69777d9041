"""A sheet is one page of a screen: its images, and what confirming it would do to each."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cleanlab_cs.cleaning.consequences import Consequences
from cleanlab_cs.review import (
    boxes,
    history,
    listing,
    marking,
    overview,
    screens,
    stamps,
    tags,
    views,
    words,
)
from cleanlab_cs.review.old_images import old_images
from cleanlab_cs.review.place import Answers, Place
from cleanlab_cs.review.screens import SCREENS
from cleanlab_cs.review.session import ReviewSession
from cleanlab_cs.review.views import Json


class Sheet:
    def __init__(
        self, session: ReviewSession, place: Place, rows: list[int] | None, first: Sequence[int]
    ) -> None:
        """With `rows` it shows those again. Otherwise it turns to a page that has the `first`."""
        self.session, self.edition = session, session.edition
        self.now, self.marks = session.now_at(place), session.marks
        self.screen, self.marked = SCREENS[place.screen], marking.on(self.marks, place.screen)
        begun = (row for row in self.marked if not (self.screen.one_by_one or self._skipped[row]))
        first = list(dict.fromkeys([*first, *begun]))
        self.place = place if rows is not None else listing.settled(self.now, place, first)
        if place.marked:
            self.listed = np.array(sorted(self.marked), int)
        else:
            self.listed = listing.listed(self.now, self.place)
        # One by one, only the first image is in view, so those behind it may change.
        behind = self._page(first) if rows is None or self.screen.one_by_one else []
        self.rows: list[int] = list(dict.fromkeys([*(rows or ()), *behind]))

    def as_json(self) -> Json:
        stamp = stamps.Stamps(self.now, self.marks)
        return {
            "place": self.place.words(),
            "items": [self._item(row) | {"shown": stamp.of(row)} for row in self.rows],
            "question": self.screen.question,
            "marks_elsewhere": len(self.marked.keys() - set(self.rows)),
            **self._position(),
            **self._extras(),
            "status": overview.status(self.session, self.now, self.edition),
        }

    def _page(self, first: list[int]) -> list[int]:
        if self.place.marked:
            return sorted(self.marked)[: SCREENS["browse"].size]
        page = listing.page(self.now, self.place, self.listed, first)
        return self._with_marked_copies(page) if self.screen.kind == "duplicate" else page

    def _with_marked_copies(self, page: list[int]) -> list[int]:
        """A mark is shown with its group, even if that has been settled or its file dropped."""
        group, is_listed = self.now.outcome.group, set(self.now.outcome.group[self.listed])
        if settled := [row for row in self.marked if group[row] not in is_listed]:
            page = listing.files(self.now, settled[0])[: self.screen.size]
        shown = group[(settled or page)[:1]]
        return list(dict.fromkeys([*page, *(row for row in self.marked if group[row] in shown)]))

    @cached_property
    def _is_open(self) -> dict[int, bool]:
        found, group = np.isin(self.rows, self.listed), self.now.outcome.group
        if self.screen.kind == "duplicate":  # It also shows the files that `clean` would drop.
            keepers = [files[0] for files in self.now.asking(False).groups]
            found = np.isin(group[self.rows], group[keepers]) & ~self.now.dropped[self.rows]
        return dict(zip(self.rows, found.tolist(), strict=True))

    @cached_property
    def _answers(self) -> dict[int, Answers]:
        """What confirming the page would record. A tile answered meanwhile has only its mark."""
        answers = {row: self.marked.get(row, []) for row in self.rows}
        rows = [row for row in self.rows if self._is_open[row]]
        if self.screen.kind == "duplicate" and rows:
            usual = screens.usual_for_copies(self.now, rows, [answers[row] for row in rows])
            return answers | dict(zip(rows, usual, strict=True))
        by_default = {row: screens.usual(self.now, self.place, row) for row in rows}
        return answers | {
            r: tags.together(answers[r], by_default[r]) or by_default[r] for r in rows
        }

    @cached_property
    def _change(self) -> Consequences:
        decisions = [{"row": row, **each} for row in self.rows for each in self._answers[row]]
        before = self.now.standing
        after = before.then(self.session.as_next_step(decisions)) if decisions else before
        return Consequences(before, after, self.rows)

    @cached_property
    def _still_automatic(self) -> dict[int, str]:
        """For the tiles that the page keeps, what `--auto` would do to them all the same."""
        after = self._change.after
        rows = [
            r for r in self.rows if after.stays[r] and (self._answers[r] or self._change.changed[r])
        ]
        if not rows or self.screen.one_by_one or not after.may_be_automatic(rows):
            return {}
        return {row: words.automatic(self.now.run, after, row) for row in rows}

    @cached_property
    def _skipped(self) -> np.ndarray:
        return self.now.skipped_at(self.screen.question) > 0

    def _item(self, row: int) -> Json:
        now, run, answers = self.now, self.now.run, self._answers[row]
        return views.item(now, row, self.screen.kind) | {
            "picture": int(now.audited.picture[row]),
            "open": self._is_open[row],
            "skipped": bool(self._skipped[row]),
            "saved": words.saved(run, now.standing, row),
            "automatic": words.automatic(run, now.standing, row),
            "tag_error": tags.error_of(now, self.place, row),
            "boxes": boxes.scene(now, self.place, row),
            "marked": row in self.marked,
            "answers": answers,
            "will": words.fate(run, self._change, row, answers),
            "then": self._still_automatic.get(row, ""),
            "reach": words.reach(run, self._change, now.audited.files(row)),
            "reaches": int(self._change.beside[now.audited.files(row)].sum()),
            "copies": sum(other != row for other in now.copies(row)),
            "beside": self._beside(row),
            "history": history.answers_on(now, row) if self.screen.kind == "history" else [],
        }

    def _beside(self, row: int) -> Json | None:
        """The image that explains why this one is on the screen, and what it is to this one."""
        now, other, anchor = self.now, -1, self.place.like or 0
        is_repeat = now.audited.copy_of[row] >= 0 and self.screen.kind in ("repeat", "automatic")
        if is_repeat and (old := old_images(now.run)):
            return old.original(row)
        if self.screen.kind == "relative":
            other = next(iter(now.relatives(row)), -1)
        elif self.screen.kind == "automatic" and now.standing.automatic[row] == "copy":
            other = int(now.standing.auto_plan.rows["keeper"].iat[row])
        elif self.screen.kind == "like" and now.audited.kin[row] == now.audited.kin[anchor]:
            other = anchor if anchor != row else -1
        if other < 0:
            return None
        is_copy = now.outcome.group[other] == now.outcome.group[row]
        return {
            "row": other,
            "is": "copy" if is_copy else "relative",
            "split": now.audited.split[other],
        }

    def _position(self) -> Json:
        """`before` of the list's `total` come before this page."""
        now, place = self.now, self.place
        size = len(self.listed if place.marked else listing.asked(now, place, self.listed))
        if self.screen.paged or place.marked:
            before, total = min(place.start or 0, size), size
        else:
            total = max(
                listing.length(self.session.unanswered.asking(now.needs_review), place), size
            )
            before = total - size
        found = {"before": before, "total": total, "unfiltered": size, "more": 0}
        if self._skipped[self.listed].all() and not place.marked:
            whole = place._replace(
                given=None, split=None, search=None, change=None, pair=None, tag=None, issue=None
            )
            found["unfiltered"] = listing.length(now, whole)
            if (self.screen.flags or self.screen.kind in ("tag", "box")) and not place.more:
                found["more"] = listing.length(now, place._replace(more="1"))
        return found

    def _extras(self) -> Json:
        match self.place.screen:
            case "confusions":
                return {"confusions": listing.confusions(self.now, self.place)}
            case "tags":
                return {"questions": tags.questions(self.now, self.place)}
            case "boxes":
                return {"issues": boxes.issues(self.now, self.place)}
            case "spot":
                return {"spot": self.now.spot_check()}
            case "copies":
                groups = marking.plain_groups(self.now, self.marks)
                return {"plain": {"count": len(groups), "shown": stamps.of_groups(groups)}}
        return {}
