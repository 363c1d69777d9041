"""Find and fix wrong labels in image datasets. Each command of `nlclean` is a function here.

>>> import cleanlab_cs
>>> run = cleanlab_cs.audit("images")
>>> run.report.query("is_label_issue")

The names in `__all__` are public. The modules behind them are private, and may move.
"""

import importlib
from typing import TYPE_CHECKING, Any

from cleanlab_cs.errors import InputError

if TYPE_CHECKING:
    from cleanlab_cs.api.apply import apply
    from cleanlab_cs.api.audit import audit
    from cleanlab_cs.api.cache import cache
    from cleanlab_cs.api.check import check
    from cleanlab_cs.api.clean import clean
    from cleanlab_cs.api.compare import compare
    from cleanlab_cs.api.corrupt import corrupt
    from cleanlab_cs.api.explain import explain
    from cleanlab_cs.api.export import export
    from cleanlab_cs.api.find_label_issues import find_label_issues
    from cleanlab_cs.api.handoff import handoff
    from cleanlab_cs.api.predict import predict
    from cleanlab_cs.api.score import score
    from cleanlab_cs.api.serve_review import serve_review
    from cleanlab_cs.run import Run, open_run

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "Run",
    "apply",
    "audit",
    "cache",
    "check",
    "clean",
    "compare",
    "corrupt",
    "explain",
    "export",
    "find_label_issues",
    "handoff",
    "open_run",
    "predict",
    "score",
    "serve_review",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` and the light commands never wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "run" if name in ("Run", "open_run") else f"api.{name}"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
