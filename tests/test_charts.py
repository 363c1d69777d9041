"""The map of the report, which most tests' audits leave undrawn."""

import numpy as np
import pytest

from cleanlab_cs.reports import charts


@pytest.fixture
def unrendered_charts():
    """Overrides the fixture that stands in for t-SNE and for rendering."""


@pytest.mark.parametrize("images", [2, 6, 30])
def test_the_map_is_drawn_however_few_the_images(images):
    content = np.random.default_rng(0).normal(size=(images, 32)).astype(np.float32)
    points = charts.in_a_plane(content)
    picture = charts.content_map(points, [charts.OTHERS] * images, np.arange(images) == 0)
    assert picture.startswith(b"\x89PNG")
