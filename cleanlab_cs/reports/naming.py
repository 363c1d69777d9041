"""Describes what `--use-names` found, for the terminal and for `summary.json`."""

from typing import Any

from cleanlab_cs.errors import some
from cleanlab_cs.verdicts.off_topic.names import NameVerdicts


def notices(found: NameVerdicts, classes: list[str]) -> list[str]:
    if not (ignored := _ignored(found, classes)):
        return []
    which = "every class name" if len(ignored) == len(classes) else "some class names"
    return [
        f"--use-names ignores {which}, since the pictures do not fit them: {some(ignored)}. "
        "Describe the classes in a CSV file of label,name, and pass it as --names."
    ]


def warnings(found: NameVerdicts, classes: list[str]) -> list[str]:
    texts = []
    if found.swapped:
        moves = (f"{classes[a]!r} holds {classes[b]!r}" for a, b in found.swapped.items())
        texts.append(
            f"These classes seem to be swapped: {', '.join(moves)}. Their images are flagged."
        )
    for label, images, other in found.subgroups:
        instead = repr(classes[other]) if other >= 0 else "none of the classes"
        texts.append(
            f"A subgroup of {images:,} images is under the wrong name: labelled "
            f"{classes[label]!r}, they look like {instead}. They are flagged."
        )
    return texts


def described(found: NameVerdicts, classes: list[str]) -> dict[str, Any]:
    return {
        "agreement": dict(zip(classes, found.agreement.tolist(), strict=True)),
        "ignored": _ignored(found, classes),
        "swapped": {classes[label]: classes[name] for label, name in found.swapped.items()},
        "subgroups": [
            {"label": classes[a], "images": size, "looks_like": classes[b] if b >= 0 else None}
            for a, size, b in found.subgroups
        ],
    }


def _ignored(found: NameVerdicts, classes: list[str]) -> list[str]:
    return [name for name, trusted in zip(classes, found.trusted, strict=True) if not trusted]
