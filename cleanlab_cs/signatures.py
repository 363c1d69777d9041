"""Lets one function borrow another's parameters, so that `clean` takes all that `audit` does."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")


def with_parameters_of(
    donor: Callable[..., Any],
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """The function's `**keywords` become the donor's other parameters, defaults filled in."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        more = [
            p.replace(kind=p.KEYWORD_ONLY)
            for name, p in inspect.signature(donor).parameters.items()
            if name not in signature.parameters
        ]
        defaults = {p.name: p.default for p in more}

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            return function(*arguments, **defaults | keywords)

        call.__signature__ = signature.replace(parameters=own + more)  # type: ignore[attr-defined]
        call.__annotations__ = {p.name: p.annotation for p in own + more}
        return call

    return decorate
