"""Checks an API function's arguments against its annotations, and raises `InputError` for a misfit.

`pydantic.validate_call` cannot do this job. It refuses `os.PathLike` objects, generators and arrays
of paths, and it either refuses NumPy's integers (strict mode) or takes the text "3" for a number
(lax mode).
"""

import functools
import inspect
import numbers
import os
import reprlib
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cleanlab_cs.dataset.readers.in_memory import HubDataset
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import Observer

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Wider than the annotations, since scripts pass NumPy's numbers and other libraries' paths.
_KINDS: dict[Any, tuple[Any, str]] = {
    str: (str, "text"),
    Path: (os.PathLike, "a path"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    bool: (numbers.Integral | np.bool_ | None, "True or False"),
    type(None): (type(None), "None"),
    Sequence: (Iterable, "a list of those"),
    Mapping: (dict, "a dict"),
    pd.DataFrame: (pd.DataFrame, "a DataFrame"),
    HubDataset: (HubDataset, "a datasets.Dataset"),
    Callable: (Callable, "a function"),
    Observer: (Observer, "an object with notice() and task()"),
}


def checked(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    signature, hints = inspect.signature(function), get_type_hints(function)

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if name in hints:
                bound.arguments[name] = _fitted(name, value, hints[name])
        return function(*bound.args, **bound.kwargs)

    return call


def _fitted(name: str, value: Any, hint: Any) -> Any:
    wanted = []
    if hint in (ArrayLike, ArrayLike | None):  # `label_arrays.py` checks these.
        return value
    options = get_args(hint) if get_origin(hint) in (Union, types.UnionType) else [hint]
    if value is None and type(None) in options:
        return None
    for option in options:
        kind = get_origin(option) or option
        accepted, words = _KINDS.get(kind, (kind, f"a {kind.__name__}"))
        wanted.append(words)
        if kind is Path and isinstance(value, accepted):
            return Path(value)
        if kind is Sequence:
            # A table or a mapping would be read as its column names or keys.
            table = isinstance(value, Mapping) or getattr(value, "ndim", 1) != 1
            if isinstance(value, accepted) and not table:
                return [_fitted(f"An item of {name}", item, get_args(option)[0]) for item in value]
        elif isinstance(value, accepted):
            return kind(value) if kind in (int, float, bool) else value
    shown = " ".join(reprlib.repr(value).split())
    raise InputError(
        f"{name} is {shown}, of type {type(value).__name__}. Give {' or '.join(wanted)}."
    )
