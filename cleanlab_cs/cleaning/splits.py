"""`apply --split`: a stratified, seeded split that keeps related images on one side."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cleanlab_cs.dataset.manifest import Manifest, held_out, split_role
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import Observer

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
        raise InputError(f"--split {text!r} does not share out the images. {_EXAMPLE}")
    return held


def group_values(manifest: Manifest, column: str) -> pd.Series:
    alike = [name for name in manifest.extra if column_key(name) == column_key(column)]
    if column not in manifest.extra and len(alike) != 1:
        has = f"has {some(manifest.extra, 12)}" if len(manifest.extra.columns) else "has none"
        raise InputError(
            f"--group-column {column!r} is not one of the source's other columns: it {has}. "
            "Audit a CSV manifest that has the column."
        )
    return manifest.extra[column if column in manifest.extra else alike[0]]


def with_splits(
    manifest: Manifest,
    shares: dict[str, float],
    ties: list[np.ndarray],
    seed: int,
    observer: Observer,
) -> Manifest:
    """Rows that share a value of any of `ties`, other than "", stay together."""
    splits = manifest.rows["split"]
    existing = {split_role(name): name for name in splits.unique()}
    if there := [name for name in shares if split_role(name) in existing]:
        observer.notice(f"--split: the dataset has {some(there)} already, left as it is.")
    shares = {name: share for name, share in shares.items() if name not in there}
    train = existing.get("train", "train")
    # New splits come from the rows that have none, or else out of the training split.
    free = splits == "" if (splits == "").any() else splits == train
    unit = _units(len(splits), ties)
    anchor = splits.mask(free).groupby(unit).transform("first")
    placed = anchor.where(splits == "", splits).where(free, splits)
    free &= anchor.isna()
    names = [train, *shares]
    labels = pd.factorize(manifest.rows["label"][free])[0]
    chosen = _deal(unit[free], labels, [1 - sum(shares.values()), *shares.values()], seed)
    placed[free] = [names[number] for number in chosen]
    for name in shares:
        if lacking := sorted(
            set(manifest.rows["label"][~held_out(splits)])
            - set(manifest.rows["label"][placed == name])
        ):
            observer.notice(f"--split: {name} has no image of {some(lacking)}.")
    return manifest.assign(split=placed.astype(str))


def _units(rows: int, ties: list[np.ndarray]) -> np.ndarray:
    starts, ends = np.tile(np.arange(rows), len(ties)), []
    for values in ties:
        first = pd.Series(np.arange(rows)).groupby(values).transform("first").to_numpy()
        ends.append(np.where(values.astype(str) == "", np.arange(rows), first))
    graph = sparse.coo_array(
        (np.ones(len(starts), bool), (starts, np.concatenate(ends))), (rows, rows)
    )
    return connected_components(graph, directed=False)[1]


def _deal(unit: np.ndarray, labels: np.ndarray, shares: list[float], seed: int) -> list[int]:
    """Largest units first, each to the split that most lacks its classes."""
    members: dict[int, Counter[int]] = {}
    for number, label in zip(unit.tolist(), labels.tolist(), strict=True):
        members.setdefault(number, Counter())[label] += 1
    sizes, dealt, chosen = Counter(labels.tolist()), [Counter[int]() for _ in shares], {}
    order = np.random.default_rng(seed).permutation(list(members)).tolist()
    for number in sorted(order, key=lambda number: -members[number].total()):
        own = members[number]
        # How full each split would be halfway through taking it; an empty one comes first.
        fullness = [
            sum(
                n * (have[c] + n / 2 * bool(have[c] or n > 1)) / (share * sizes[c])
                for c, n in own.items()
            )
            for have, share in zip(dealt, shares, strict=True)
        ]
        chosen[number] = fullness.index(min(fullness))
        dealt[chosen[number]].update(own)
    return [chosen[number] for number in unit.tolist()]
