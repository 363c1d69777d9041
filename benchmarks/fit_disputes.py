"""Fits `cleanlab_cs/verdicts/labels/disputes.toml`: which of the mixture's objections are right.

It also fits without each source in turn, and prints what those weights do to that source.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.consistent_cases import SOURCES, Case, load_source, random_case
from cleanlab_cs.evaluation.scoring import f1_score
from cleanlab_cs.verdicts.features.mixing import mixer_of
from cleanlab_cs.verdicts.labels import disputes
from cleanlab_cs.verdicts.labels.constants import CONSTANTS
from cleanlab_cs.verdicts.labels.judge import judge_labels
from cleanlab_cs.verdicts.labels.mixture import fit_mixture
from cleanlab_cs.verdicts.labels.rounds import Rounds

_HEADER = "# Written by `python -m benchmarks.fit_disputes`. The signs are in disputes.py.\n"
_SIGNS = list(disputes.Signs._fields)
_CASES = 600
_INVENTED = 2  # the weight of a set without consistent errors, where a false flag is worst

source_of = cache(load_source)


def disputes_of(case: Case) -> pd.DataFrame:
    """Each dispute's signs, whether its label is wrong, and its weight in the fit."""
    evidence = case.evidence()
    fitted = Rounds(evidence).first()
    mixture = fit_mixture(fitted, case.features, CONSTANTS)
    rows, rival, signs = disputes.find_disputes(fitted, mixture, evidence.groups.neighbours)
    table = pd.DataFrame(signs._asdict()).assign(wrong=(case.given != case.truth)[rows])
    # The images of one confusion are far from independent.
    size = table.groupby([case.given[rows], fitted.candidates[rows, rival]])["wrong"].transform(
        "size"
    )
    weight = _INVENTED if case.kind in ("none", "random") else 1
    return table.assign(kind=case.kind, weight=weight / np.sqrt(size.clip(10)))


def all_disputes(data: Path) -> pd.DataFrame:
    tables = []
    for number in range(_CASES):
        rng = np.random.default_rng(number)
        name = rng.choice(list(SOURCES), p=[share for *_, share in SOURCES.values()])
        if case := random_case(source_of(data, name), SOURCES[name][1], rng):
            tables.append(disputes_of(case).assign(source=name.partition("-")[0]))
    return pd.concat(tables, ignore_index=True)


def fit(table: pd.DataFrame) -> dict[str, float]:
    model = LogisticRegression(max_iter=1000).fit(table[_SIGNS], table["wrong"], table["weight"])
    values = np.r_[model.intercept_, model.coef_[0]].round(3).tolist()
    return dict(zip(["bias", *_SIGNS], values, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="A folder for the signs, which are used again.")
    args = parser.parse_args()
    data, stored = args.data.resolve(), args.work / "disputes.parquet"
    if not stored.exists():
        args.work.mkdir(parents=True, exist_ok=True)
        all_disputes(data).to_parquet(stored)
    table = pd.read_parquet(stored)
    for source, own in table.groupby("source"):
        weights = pd.Series(fit(table[table["source"] != source]))
        flags = own[own[_SIGNS] @ weights[_SIGNS] + weights["bias"] > 0]
        print(f"{source}: {flags['wrong'].sum()} right flags and {(~flags['wrong']).sum()} false")

    plain, middle, truth, given = source_of(data, "labelme")
    disputes.WEIGHTS.update(fit(table[table["source"] != "labelme"]))
    found = judge_labels(
        Case("human", mixer_of(plain, middle)(plain, middle), truth, given).evidence()
    )
    f1 = f1_score(found.error_probability > 0.5, given != truth)
    print(f"LabelMe, left out of the fit: F1 {f1:.1%}")
    lines = (f"{name} = {value}\n" for name, value in fit(table).items())
    disputes.WEIGHTS_FILE.write_text(_HEADER + "".join(lines), "utf-8")


if __name__ == "__main__":
    main()
