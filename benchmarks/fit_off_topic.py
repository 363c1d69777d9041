"""Fits the weights of the off-topic verdict, and writes `verdicts/off_topic/weights.toml`.

Twenty weights maximise the likelihood of the known junk in real and made-up sets. The three of
`--use-names` are then a logistic regression on the flowers, for which SigLIP is downloaded.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks.junk_examples import FLOWERS, Example, all_examples, embedded, screened
from cleanlab_cs.evaluation.scoring import f1_score
from cleanlab_cs.verdicts.off_topic import judge
from cleanlab_cs.verdicts.off_topic.signals import Signals, TopicEvidence

# These three settings were chosen by hand, with the figures of every example set in view.
# Each kind of set has this weight in the likelihood, divided equally among its sets. Sets with no
# junk weigh most, since a clean dataset must get next to no flags.
_SHARES = {
    "no junk": 0.8,
    "real junk": 0.1,
    "mixture": 0.08,
    "sample": 0.08,
    "thinned": 0.05,
    "many classes": 0.002,
}
_RIDGE = 5e-7
# More junk elsewhere must make an image more suspect, but not switch the whole set at a stroke.
_CONTAMINATION = (1, 4)
_TERMS = {
    "plain_junk": "bias off_core unlike_label weak discord_around lonely surprise off_core_around",
    "far": "bias contamination off_core off_centre off_core_around",
    "scattered": "bias contamination discord_around weak unlike_label off_core surprise",
}
_HEADER = "# Written by `python -m benchmarks.fit_off_topic`. The signals are in signals.py.\n"

Weights = dict[str, dict[str, float]]


def fit_topics(examples: list[Example]) -> Weights:
    sets = Counter(example.kind for example in examples)
    fitted = [example for example in examples if example.kind in _SHARES]
    log_odds = differentiable_log_odds([example.evidence for example in fitted])
    is_junk = torch.tensor(np.concatenate([example.is_junk for example in fitted]))
    shares = torch.tensor(
        np.concatenate(
            [
                np.full(len(e.is_junk), _SHARES[e.kind] / sets[e.kind] / len(e.is_junk))
                for e in fitted
            ]
        )
    )
    known = ~is_junk.isnan()
    names = [(way, term) for way, terms in _TERMS.items() for term in terms.split()]

    def as_weights(values: Iterable) -> dict:
        weights: dict = {way: {} for way in _TERMS}
        for (way, term), value in zip(names, values, strict=True):
            weights[way][term] = value
        return weights

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        values = torch.tensor(point, requires_grad=True)
        losses = F.binary_cross_entropy_with_logits(
            log_odds(as_weights(values))[known], is_junk[known], reduction="none"
        )
        loss = 100 * (shares[known] @ losses + _RIDGE * values @ values)
        loss.backward()
        return loss.item(), values.grad.numpy()

    # The loss has several minima of nearly one depth, and some do worse on the sets that are not
    # fitted. Starting from the present weights keeps a small change from landing in another.
    start = [judge.WEIGHTS[way].get(term, 0.0) for way, term in names]
    bounds = [_CONTAMINATION if term == "contamination" else (None, None) for _, term in names]
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"maxcor": 30}).x
    weights = as_weights(best.round(3).tolist())
    products = np.concatenate([judge.log_odds(example.evidence, weights) for example in fitted])
    if not np.allclose(log_odds(weights), products, atol=1e-3):
        raise SystemExit("judge.log_odds has changed. Make differentiable_log_odds match it.")
    return weights


def differentiable_log_odds(sets: list[TopicEvidence]) -> Callable[[dict], torch.Tensor]:
    """`judge.log_odds` in torch, for many sets of four or more classes. It gives the gradient."""
    sizes = torch.tensor([len(evidence.train_mask) for evidence in sets])
    set_of_row = torch.arange(len(sets)).repeat_interleave(sizes)

    def joined(values_of: Callable[[TopicEvidence], object]) -> torch.Tensor:
        parts = [np.broadcast_to(values_of(each), each.train_mask.shape) for each in sets]
        return torch.tensor(np.concatenate(parts), dtype=torch.float64)

    signals = {
        name: joined(lambda evidence, name=name: judge.scaled_signals(evidence)[name])
        for name in Signals._fields
    }
    in_mean = joined(lambda e: e.train_mask / max(e.train_mask.sum(), judge.LEAST_COUNTED))
    foreign, low_agreement = (
        joined(lambda evidence, term=term: judge.fixed_terms(evidence)[term]) for term in range(2)
    )

    def linear(weights: dict, **more: torch.Tensor) -> torch.Tensor:
        values = signals | more | {"bias": 1}
        return sum(weight * values[name] for name, weight in weights.items())

    def log_odds(weights: dict) -> torch.Tensor:
        plain_junk = linear(weights["plain_junk"]).sigmoid() * in_mean
        share = torch.zeros(len(sets), dtype=torch.float64).index_add(0, set_of_row, plain_junk)
        level = ((share + 0.001) / 0.03).log()
        level = (level + 4 * (level - judge.HARDLY_CONTAMINATED).clamp(max=0))[set_of_row]
        far, scattered = (linear(weights[way], contamination=level) for way in ("far", "scattered"))
        return far.logaddexp(scattered).logaddexp(foreign) - low_agreement

    return log_odds


def fit_names(data: Path, flowers: Example, weights: Weights) -> dict[str, float]:
    # The product must choose the doubtful images, which SigLIP sees, by the new weights.
    judge.WEIGHTS.update(weights)
    with tempfile.TemporaryDirectory() as scratch:
        best_fit = screened(embedded(data / FLOWERS, scratch), use_names=True).names.best_fit
    inputs = pd.DataFrame({"log_odds": judge.log_odds(flowers.evidence, weights), "fit": best_fit})
    known = ~np.isnan(best_fit + flowers.is_junk)
    model = LogisticRegression(C=100).fit(inputs[known], flowers.is_junk[known])
    values = np.r_[model.intercept_, model.coef_[0]].round(3).tolist()
    return dict(zip(["bias", *inputs], values, strict=True))


def show(examples: list[Example], weights: Weights) -> None:
    for name, kind, evidence, is_junk in examples:
        known = ~np.isnan(is_junk)
        odds, junk = judge.log_odds(evidence, weights)[known], is_junk[known] == 1
        figures = f"{(odds > 0).mean():.2%} flagged"
        if junk.any():
            figures += (
                f", AP {average_precision_score(junk, odds):.1%}, F1 {f1_score(odds > 0, junk):.1%}"
            )
        print(f"{name} ({kind}): {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="A folder for the signals, which are used again.")
    args = parser.parse_args()
    examples = all_examples(data := args.data.resolve(), args.work)
    weights = fit_topics(examples)
    show([example for example in examples if example.name], weights)
    weights["names"] = fit_names(data, examples[0], weights)
    tables = (
        f"\n[{way}]\n" + "".join(f"{term} = {value}\n" for term, value in terms.items())
        for way, terms in weights.items()
    )
    judge.WEIGHTS_FILE.write_text(_HEADER + "".join(tables), "utf-8")


if __name__ == "__main__":
    main()
