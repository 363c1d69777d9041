"""Gives each row its split. New splits are stratified, and keep related images together."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cleanlab_cs.cleaning.choices import Choices
from cleanlab_cs.cleaning.sides import TRAINING, sides_of
from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.errors import InputError, count, some

_EXAMPLE = "Write shares such as val=0.2,test=0.1."


def parse_shares(asked: str | Mapping[str, float]) -> dict[str, float]:
    """Each held-out split's share. Training takes the rest."""
    text = asked if isinstance(asked, str) else ",".join(f"{k}={v}" for k, v in asked.items())
    shares: dict[str, float] = {}
    for part in re.split(r"[,;](?=\s*[^\d\s])", text.strip(" ,;")):
        found = re.fullmatch(r"\s*(\w+)\s*[=:]\s*(\d*[.,]?\d+)\s*(%?)\s*", part)
        role = found and split_role(found[1])
        if not found or not role or role in map(split_role, shares):
            raise InputError(
                f"--split {text!r}: {part!r} is not a new split with a share. {_EXAMPLE}"
            )
        shares[found[1]] = float(found[2].replace(",", ".")) / (100 if found[3] else 1)
    held = {name: share for name, share in shares.items() if split_role(name) != "train"}
    total = sum(shares.values())
    adds_up = total < 1 - 1e-9 if len(held) == len(shares) else abs(total - 1) < 1e-6
    if not (held and adds_up and min(shares.values()) > 0):
        raise InputError(
            f"--split {text!r} does not share out the images: each share must be above 0, and "
            f"some must be left for training. {_EXAMPLE}"
        )
    return held


def group_values(
    others: pd.DataFrame, column: str, splits: pd.Series, shares: Mapping[str, float]
) -> np.ndarray:
    """`others` are the source's columns beside path, label and split."""
    if not shares and (splits == "").all():
        raise InputError("--group-column has no effect alone. Add --split val=0.2.")
    alike = [name for name in others if column_key(name) == column_key(column)]
    if column not in others and len(alike) != 1:
        has = f"has {some(others, 12)}" if len(others.columns) else "has none"
        raise InputError(
            f"--group-column {column!r} is not one of the source's other columns: it {has}. "
            "Audit a CSV manifest that has the column."
        )
    return np.asarray(others[column if column in others else alike[0]], object)


def assign(
    given: pd.Series,
    labels: np.ndarray,
    bound: np.ndarray,
    column_values: np.ndarray | None,
    choices: Choices,
) -> tuple[np.ndarray, list[str]]:
    """Each row's split, and the notices about how it was chosen.

    Rows stay together if they share a value of `bound`, or a non-empty one of `column_values`.
    """
    splits, notices = _one_spelling(given.reset_index(drop=True))
    blank, trains = splits == "", sides_of(splits) == TRAINING
    # A tree with class folders beside split folders would read back wrongly.
    fills = blank.any() and not blank.all() and (choices.as_tree or choices.auto)
    if not (choices.shares or fills):
        return splits.to_numpy(object), notices

    unit = units_of(bound, column_values)
    anchor = splits.mask(trains).groupby(unit).transform("first")
    joins = blank & anchor.notna()
    for name, number in anchor[joins].value_counts().items():
        notices.append(
            f"{count(number, 'image')} in no split went into {name!r}, which has a copy, a near "
            "relative or the group of each."
        )
    train = training_name(splits)
    placed = splits.mask(blank, train).mask(joins, anchor)
    if not choices.shares and (rest := int((blank & ~joins).sum())):
        notices.append(f"{count(rest, 'image')} in no split went into {train!r}.")

    roles = set(map(split_role, splits.unique()))
    if there := [name for name in choices.shares if split_role(name) in roles]:
        notices.append(f"--split: the dataset has {some(there)} already, so no new one is made.")
    shares = {name: share for name, share in choices.shares.items() if name not in there}
    # Nothing can be scored on an image with no label.
    useful = pd.Series((labels != "") | (labels == "").all()).groupby(unit).transform("any")
    if (free := (trains & anchor.isna() & useful).to_numpy()).any() and shares:
        fractions = [1 - sum(shares.values()), *shares.values()]
        chosen = deal(unit[free], bound[free], labels[free], fractions, choices.seed)
        placed[free] = np.where(chosen == 0, placed[free], np.array(["", *shares], object)[chosen])
    for name in (name for name in shares if not (placed == name).any()):
        why = (
            "the training images are too few, or too many of them belong together"
            if trains.any()
            else f"every image is in {some(splits.unique())}, and none in training"
        )
        notices.append(f"--split: no {name!r} was made, since {why}.")
    return placed.to_numpy(object), notices


def _one_spelling(splits: pd.Series) -> tuple[pd.Series, list[str]]:
    usual, respelt = dict[str, str](), {}
    for name in splits.value_counts().index:
        if usual.setdefault(name.casefold(), name) != name:
            respelt[name] = usual[name.casefold()]
    notices = [f"The split {name!r} is written as {new!r}." for name, new in respelt.items()]
    return splits.replace(respelt), notices


def training_name(splits: pd.Series) -> str:
    return str(next(iter(splits[(sides_of(splits) == TRAINING) & (splits != "")].mode()), TRAINING))


def units_of(bound: np.ndarray, column_values: np.ndarray | None) -> np.ndarray:
    """A number that rows share if they must stay together."""
    rows, ties = len(bound), [bound] if column_values is None else [bound, column_values]
    if not rows:
        return np.zeros(0, int)
    starts, ends = np.tile(np.arange(rows), len(ties)), []
    for values in ties:
        first = pd.Series(np.arange(rows)).groupby(values).transform("first").to_numpy()
        ends.append(np.where(values.astype(str) == "", np.arange(rows), first))
    graph = sparse.coo_array(
        (np.ones(len(starts), bool), (starts, np.concatenate(ends))), (rows, rows)
    )
    return connected_components(graph, directed=False)[1]


def deal(
    unit: np.ndarray,
    bound: np.ndarray,
    labels: np.ndarray,
    shares: list[float],
    seed: int,
    earlier: Sequence[Counter[str]] = (),
) -> np.ndarray:
    """Give each unit of rows, largest first, to the split that most lacks its classes.

    Copies and relatives count as one image, or a video's frames would outweigh a whole class.
    A row's label may be a tuple of several. `earlier` counts those that each split has already.
    """
    table = pd.DataFrame({"unit": unit, "bound": bound, "label": labels}).explode("label")
    distinct, files = table.drop_duplicates(), Counter(unit.tolist())
    members: dict[int, Counter[str]] = {}
    for number, label in zip(distinct["unit"].tolist(), distinct["label"].tolist(), strict=True):
        members.setdefault(number, Counter())[label] += 1
    dealt, chosen = [have.copy() for have in earlier] or [Counter[str]() for _ in shares], {}
    sizes = sum(dealt, Counter(distinct["label"].tolist()))
    to_come = Counter(label for own in members.values() for label in own)
    # A class that only one unit has must be in training, or it cannot be learnt.
    sole = {
        number
        for number, own in members.items()
        if any(to_come[c] == 1 and not dealt[0][c] for c in own)
    }
    order, room = np.random.default_rng(seed).permutation(list(members)), shares[0] * len(distinct)
    for number in sorted(order.tolist(), key=lambda n: (n not in sole, -files[n])):
        own = members[number]
        # A class's last units go to the splits that have none of it.
        scarce = [c for c in own if to_come[c] <= sum(not have[c] for have in dealt)]
        # Otherwise the unit goes to the split that would be least full halfway through taking it.
        fullness = [
            (
                sum(bool(have[c]) for c in scarce),
                sum(n * (have[c] + n / 2) / (share * sizes[c]) for c, n in own.items()),
            )
            for have, share in zip(dealt, shares, strict=True)
        ]
        chosen[number] = 0 if number in sole and room > 0 else fullness.index(min(fullness))
        room -= own.total() * (chosen[number] == 0)
        dealt[chosen[number]].update(own)
        to_come.subtract(own.keys())
    return np.array([chosen[number] for number in unit.tolist()], int)
