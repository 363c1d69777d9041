"""What a program can depend on, as sets of names. `fixtures/released.json` holds a release's."""

import inspect
from dataclasses import fields, is_dataclass
from typing import get_type_hints

import typer

import cleanlab_cs
from cleanlab_cs.commands import app


def commands():
    return {
        name: [flag for parameter in command.params for flag in parameter.opts]
        for name, command in typer.main.get_command(app).commands.items()
    }


def arguments():
    """Each function's, with their defaults, and for positional ones their places."""

    def described(place, parameter):
        default = parameter.default
        shown = repr(default) if isinstance(default, str | int | None) else ""
        position = "" if parameter.kind is parameter.KEYWORD_ONLY else place
        return f"{position}:{parameter.name}={'required' if default is parameter.empty else shown}"

    return {
        name: [described(*p) for p in enumerate(inspect.signature(function).parameters.values())]
        for name, function in _public().items()
    }


def results():
    """The attributes of the records that functions return."""
    kinds = {name: get_type_hints(f).get("return") for name, f in _public().items()}
    return {
        name: sorted({*_public_names(kind), *(f.name for f in _fields(kind))})
        for name, kind in kinds.items()
        if getattr(kind, "__module__", "").startswith("cleanlab_cs")
    }


def summary_keys(summary):
    """Dotted, down to where the keys are the user's own names or depend on the method."""
    keys = set(summary)
    for name, value in summary.items():
        inner = value[0] if name == "confusions" else value
        inner = next(iter(value.values())) if name.startswith("noise_by") else inner
        if isinstance(inner, dict) and name != "source_columns":
            keys |= {f"{name}.{key}" for key in inner}
    return sorted(keys)


def _public():
    return {n: getattr(cleanlab_cs, n) for n in cleanlab_cs.__all__ if n != "InputError"}


def _public_names(kind):
    return [name for name in vars(kind) if not name.startswith("_")]


def _fields(kind):
    return fields(kind) if is_dataclass(kind) else ()
