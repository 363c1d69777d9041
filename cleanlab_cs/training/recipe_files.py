"""`--recipe`: a TOML file of `Recipe`'s keys, one of ours by name or the user's own."""

import difflib
import math
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from cleanlab_cs.errors import InputError, some
from cleanlab_cs.methods.table import METHODS
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.recipe import ALIASES, KEY_TYPES, STAGE_KEYS, STAGES

_FOLDER = Path(__file__).with_name("recipes")
_SCRATCH = "cifar10"  # what `--train scratch` starts from
_LARGEST = 100_000  # bytes
_FLAGS = {"train": str, "backbone": str, "image_size": int, "pretrain": str, "pretrain_epochs": int}

Layer = tuple[dict[str, Any], dict[str, dict[str, Any]]]


def named_recipes() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.toml"))


def with_recipe(settings: Settings, recipe: str | Path | None) -> Settings:
    """`settings`, with what the recipe says wherever no flag was given."""
    layers = _layers(str(recipe)) if recipe else []
    values = _merged(layers, settings.method)
    if (values.get("train") if settings.train == "auto" else settings.train) == "scratch":
        basis, sections = _layers(_SCRATCH)[0]
        basis = {key: value for key, value in basis.items() if key not in _FLAGS}
        values = _merged([(basis, sections), *layers], settings.method)
    unset = [name for name in _FLAGS if getattr(settings, name) in (None, "auto")]
    flags = {name: values[name] for name in unset if name in values}
    try:
        settings = replace(
            settings,
            tuning={name: value for name, value in values.items() if name in KEY_TYPES},
            stage_tuning={stage: values[stage] for stage in STAGES if stage in values},
            **flags,
        )
    except InputError as error:  # It names a flag that the user did not type.
        words = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in flags.items())
        raise InputError(
            f"{error} --recipe {recipe} counts as {words}, so change it or leave it out."
        ) from error
    if settings.pretrain_epochs and not settings.pretrain:
        raise InputError(
            "--pretrain-epochs has no effect alone. Add --pretrain dino, or leave it out."
        )
    return settings


def _merged(layers: list[Layer], method: str) -> dict[str, Any]:
    """Each layer's values, then those of its tables for the selection in force and the method.

    A stage's table is kept apart, under the stage's name.
    """
    chosen = METHODS[method].selection
    for values, sections in layers:
        chosen = (values | sections.get(method, {})).get("selection") or chosen
    merged: dict[str, Any] = {}
    for values, sections in layers:
        # `[dividemix]` names both a method and a selection. It does not apply if a recipe has given
        # that method another selection.
        own = {} if method == METHODS[method].selection != chosen else sections.get(method, {})
        merged |= values | sections.get(chosen, {}) | own
    return merged | ({"selection": chosen} if chosen != METHODS[method].selection else {})


def _layers(recipe: str) -> list[Layer]:
    """Each file's values and its methods' tables, the furthest base first."""
    table = _parse(recipe)
    base = table.pop("base", None)
    if base is not None and base not in named_recipes():
        raise InputError(f"--recipe {recipe}: base = {base!r} is not known. {_choices()}.")
    sections = {name: table.pop(name) for name in METHODS if isinstance(table.get(name), dict)}
    checked = {name: _checked(section, recipe) for name, section in sections.items()}
    stages = {name: table.pop(name) for name in STAGES if isinstance(table.get(name), dict)}
    values = _checked(table, recipe)
    values |= {name: _checked_stage(name, section, recipe) for name, section in stages.items()}
    return [*(_layers(base) if base else []), (values, checked)]


def _parse(recipe: str) -> dict[str, Any]:
    named = recipe.lower() in named_recipes()
    file = _FOLDER / f"{recipe.lower()}.toml" if named else Path(recipe).expanduser()
    if not file.is_file():
        raise InputError(f"--recipe {recipe} is no file or name. {_choices()}, or a TOML file.")
    if file.stat().st_size > _LARGEST:
        raise InputError(f"--recipe {recipe} is over {_LARGEST:,} bytes. Give a short TOML file.")
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(
            f"--recipe {recipe} is not TOML in UTF-8: {error}. Write lines such as flips = false."
        ) from error


def _checked(table: dict[str, Any], recipe: str) -> dict[str, Any]:
    from pydantic import TypeAdapter, ValidationError  # most audits have no recipe

    types, checked = KEY_TYPES | _FLAGS, {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        name = ALIASES.get(name, name)
        if name not in types:
            close = difflib.get_close_matches(name, [*types, *METHODS, *STAGES], 1)
            hint = f"Did you mean {close[0]}?" if close else "docs/reference/recipes.md lists them."
            raise InputError(f"--recipe {recipe}: {key!r} is not a setting. {hint}")
        try:
            checked[name] = TypeAdapter(types[name]).validate_python(value)
            problem = "Input should be finite" if value == math.inf else ""
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
        if problem:
            raise InputError(f"--recipe {recipe}: {key} = {value!r} does not fit. {problem}.")
    return checked


def _checked_stage(stage: str, table: dict[str, Any], recipe: str) -> dict[str, Any]:
    checked = _checked(table, recipe)
    if shared := sorted(set(checked) - STAGE_KEYS):
        raise InputError(
            f"--recipe {recipe}: {some(shared)} cannot differ between stages. "
            f"Move that above [{stage}]."
        )
    return checked


def _choices() -> str:
    return f"Choose from {some(named_recipes(), 12)}"
