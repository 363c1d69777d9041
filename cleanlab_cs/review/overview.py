"""The review as a whole: what the dataset would be now, and what is left to ask."""

from collections import Counter
from functools import lru_cache

import numpy as np

from cleanlab_cs.cleaning import advice
from cleanlab_cs.review import queues, views, words
from cleanlab_cs.review.session import ReviewSession
from cleanlab_cs.review.state import ReviewState
from cleanlab_cs.review.views import Json

_RELEASED_KINDS = ("label", "duplicate", "leak", "outlier", "unlabeled", "too_few")


def overview(session: ReviewSession, needs_review: bool) -> Json:
    edition, now = session.edition, session.now.asking(needs_review)
    run, audited, plan = now.run, now.audited, now.standing.auto_plan
    flags, progress = np.flatnonzero(now.class_open & now.class_flag), views.progress(now)
    return {
        "name": run.folder.resolve().name,
        "run": session.identity,
        "labels": run.labels,
        "names": list(map(run.shown, run.labels)),
        "short_names": [words.short_name(run, label) for label in run.labels],
        "tags": list(map(run.shown, run.tag_names)),
        "box_classes": [[name, run.shown(name)] for name in run.box_names],
        "splits": sorted(set(run.report["split"].unique()) - {""}),
        "images": len(run.report),
        "kinds": {kind: len(queues.queue(now, kind, queues.Filters())) for kind in _RELEASED_KINDS},
        "confusions": queues.confusions(now, flags),
        "warnings": [*run.summary["warnings"], *filter(None, [session.report_problem])],
        "progress": progress,
        "commands": views.commands(now),
        "status": status(session, now, edition),
        "at_first": queues.left(session.unanswered.asking(needs_review)),
        "unsure": queues.left(now.asking(True)),
        "doubts": advice.tally(plan.rows["doubt"], advice.DOUBTED_AS),
        "held_back": plan.held_back,
        "outliers": [len(audited.outliers), int(audited.is_off_topic[audited.outliers].sum())],
        "spot": progress["spot"],
    }


def status(session: ReviewSession, now: ReviewState, edition: str) -> Json:
    """What every screen shows: the counts on the tabs, and what `apply` would do."""
    return {
        "edition": edition,
        "version": now.version,
        "ask": "unsure" if now.needs_review else "all",
        "left": queues.left(now),
        "marks": Counter(screen for screen, _ in session.marks),
        **_tally(now),
    }


@lru_cache(2)
def _tally(now: ReviewState) -> Json:
    standing = now.standing
    changes = Counter(standing.automatic[standing.automatic != ""].tolist())
    relabel = changes.get("relabel", 0)
    return {
        "saved": {"relabel": int(standing.relabelled.sum()), "drop": int(now.dropped.sum())},
        "automatic": {"relabel": relabel, "drop": changes.total() - relabel},
        "changes": changes,
        "needs_review": int(standing.auto_plan.needs_review.sum()),
    }
