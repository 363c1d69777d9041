"""The quality benchmark's stored results as tables and plots."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

from benchmarks.cases import CASES

_HEADLINE = {
    "f1": "nlclean F1",
    "datalab_f1": "Datalab F1",
    "tuned_probe_f1": "cleanlab probe F1",
    "precision": "Precision",
    "recall": "Recall",
    "calibration_error": "Calibration error",
    "noise_rate": "True noise",
    "estimated_noise_rate": "Estimated",
}
_PLOTTED = ("aggregate-10k", "cifar100n", "woof-noisy5")
_CURVES = {"nlclean": "nlclean", "datalab": "cleanlab Datalab", "tuned_probe": "cleanlab probe"}


def tables(folder: Path) -> str:
    """Means over the seeds, in percent."""
    results = pd.DataFrame([json.loads(file.read_text()) for file in folder.glob("*.json")])
    results["flagged_share"] = results["flagged"] / results["images"]
    groups = results.groupby(["variant", "case"])
    means = (100 * groups.mean(numeric_only=True)).assign(seeds=groups.size())
    default = means[means.index.get_level_values(0) == "cs-isolate-dm"].droplevel(0)
    parts = {
        "Default method": default.reindex(columns=[*_HEADLINE, "seeds"]).rename(columns=_HEADLINE),
        "Flags": default.filter(regex="flagged_share|_flagged|rare_false_flags"),
    }
    for column in ("f1", "features_alone_f1", "split_f1", "argmax_f1", "model_accuracy", "seeds"):
        parts[f"{column} by method"] = means[column].unstack(0)
    return "\n\n".join(f"{title}\n{_markdown(table)}" for title, table in parts.items())


def draw(folder: Path, out: Path) -> None:
    """From the first seed."""
    stored = {name: np.load(folder / f"{name}.cs-isolate-dm.0.npz") for name in _PLOTTED}
    curves, reliability = (Figure(figsize=(10, 3.2), layout="constrained") for _ in range(2))
    panels = zip(curves.subplots(1, 3), reliability.subplots(1, 3), stored.items(), strict=True)
    for left, right, (name, arrays) in panels:
        for key, label in _CURVES.items():
            precision, recall, _ = precision_recall_curve(arrays["wrong"], arrays[key])
            left.plot(recall, precision, label=label)
        left.set(title=name, xlabel="recall", ylabel="precision", ylim=(0.5, 1.01))
        observed, stated = calibration_curve(arrays["wrong"], arrays["nlclean"], n_bins=10)
        sizes = np.histogram(arrays["nlclean"], 10, (0, 1))[0]
        right.plot([0, 1], [0, 1], color="lightgrey")
        right.scatter(stated, observed, s=3 * np.sqrt(sizes[sizes > 0]), zorder=2)
        right.set(title=name, xlabel="error_probability", ylabel="share really wrong")
    curves.axes[0].legend(loc="lower left", frameon=False)
    curves.savefig(out / "precision-recall.png", dpi=100)
    reliability.savefig(out / "reliability.png", dpi=100)


def _markdown(table: pd.DataFrame) -> str:
    table = table.reindex([name for name in CASES if name in table.index])
    rows = [["Case", *table.columns], ["---"] * (1 + table.shape[1])]
    for name, values in table.iterrows():
        rows.append([name, *("" if pd.isna(value) else f"{value:.2f}" for value in values)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
