"""Heat maps laid over pictures, and the sheet that `explain` writes for one image."""

import io
import warnings

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from PIL import Image

_COLOURS = "inferno"  # The review page's legend has them too.


def overlay(picture: Image.Image, heat: np.ndarray) -> Image.Image:
    """The network saw the picture squeezed into a square, so the map is stretched to fit."""
    smooth = np.asarray(Image.fromarray(heat).resize(picture.size, Image.Resampling.BICUBIC))
    colours = colormaps[_COLOURS](smooth.clip(0, 1), bytes=True)[..., :3]
    return Image.blend(picture, Image.fromarray(colours), 0.55)


def sheet(picture: Image.Image, heats: dict[str, np.ndarray], styles: np.ndarray | None) -> bytes:
    """A PNG of the picture and its heat maps, above any restyled and reconstructed views."""
    panels = {"image": picture} | {title: overlay(picture, heat) for title, heat in heats.items()}
    heights = (2.7,) if styles is None else (2.7, 4.3)
    figure = Figure(figsize=(2.3 * len(panels), sum(heights)), layout="constrained")
    top, *bottom = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat
    for axes, (title, panel) in zip(top.subplots(1, len(panels)), panels.items(), strict=True):
        axes.imshow(panel)
        axes.set_title(title[:36], fontsize=10, parse_math=False)
    if styles is not None:
        bottom[0].suptitle("Stored styles (above), and this image's content decoded in each")
        grid = bottom[0].subplots(*styles.shape[:2])
        for axes, view in zip(grid.flat, styles.reshape(-1, *styles.shape[2:]), strict=True):
            axes.imshow(view, interpolation="bicubic")
    for axes in figure.axes:
        axes.set_axis_off()
    legend = top.colorbar(ScalarMappable(cmap=_COLOURS), ax=top.axes, shrink=0.6, pad=0.01)
    legend.set_ticks([0, 1], labels=["none", "most"], fontsize=8)
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # a class name may be in a script with no font
        figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return buffer.getvalue()
