"""The report's charts, as PNG bytes. Class names are left to the page, which has more fonts."""

import io

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import norm
from sklearn.manifold import TSNE

COLOURS = [to_hex(colour) for colour in colormaps["tab10"](np.arange(10))]
OTHERS = "#c4c9d0"


def loss_histogram(mixture: dict[str, list[float]]) -> bytes:
    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    axes = figure.subplots()
    counts, x = np.array(mixture["histogram"]), np.linspace(0, 1, 300)
    axes.stairs(counts, np.linspace(0, 1, len(counts) + 1), fill=True, color=OTHERS)
    components = zip(mixture["weights"], mixture["means"], mixture["deviations"], strict=True)
    for (weight, mean, deviation), name, colour in zip(
        components, ("low loss: confident", "high loss: hard or wrong"), (0, 3), strict=True
    ):
        height = weight * counts.mean() * norm.pdf(x, mean, deviation)
        axes.plot(x, height, color=COLOURS[colour], label=name)
    axes.set(xlabel="loss of the given label, scaled", ylabel="images", xlim=(0, 1))
    axes.set(yscale="log", ylim=(0.7, 2 * counts.max()))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return _png(figure)


def in_a_plane(content: np.ndarray) -> np.ndarray:
    """t-SNE of at most a thousand or so content factors."""
    if len(np.unique(content, axis=0)) <= 5:
        return content[:, :2]
    perplexity = min(30, (len(content) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=300, angle=0.8, random_state=0)
    return tsne.fit_transform(content)


def content_map(points: np.ndarray, colours: list[str], flagged: np.ndarray) -> bytes:
    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    axes = figure.subplots()
    (x, y), shades = points.T, np.array(colours)
    axes.scatter(x[~flagged], y[~flagged], c=shades[~flagged], s=9, linewidths=0, alpha=0.7)
    axes.scatter(
        x[flagged], y[flagged], c=shades[flagged], s=22, edgecolors="black", linewidths=0.7
    )
    axes.set_axis_off()
    return _png(figure)


def curves(epochs: pd.DataFrame) -> bytes:
    """Losses, split sizes and accuracies, by epoch over all stages."""
    figures = epochs.drop(columns=["stage", "epoch"]).set_axis(epochs.index + 1)
    split, accuracy = figures.filter(like="_images"), figures.filter(like="accuracy")
    losses = figures.drop(columns=[*split, *accuracy])
    panels = {"weighted losses": losses, "confident images": split, "accuracy": accuracy}
    panels = {title: panel for title, panel in panels.items() if not panel.empty}
    figure = Figure(figsize=(11.2, 3.2), layout="constrained")
    row = figure.subplots(1, len(panels), sharex=True, squeeze=False)[0]
    for axes, (title, panel) in zip(row, panels.items(), strict=True):
        for name, values in panel.items():
            axes.plot(values, marker=".", label=str(name).replace("_", " "))
        for start in figures.index[(epochs["epoch"] == 1).to_numpy()][1:]:
            axes.axvline(start - 0.5, color=OTHERS)
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        if panel is not split:
            axes.legend(frameon=False, fontsize=8, ncols=2 if panel is losses else 1)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150, metadata={"Software": None})
    return buffer.getvalue()
