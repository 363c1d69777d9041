"""A Label Studio project's full JSON export, as records like those of its JSON-MIN export."""

from collections.abc import Iterator
from typing import Any

from cleanlab_cs.errors import InputError, some

ANNOTATOR = ("completed_by", "annotator")


def is_export(values: list[Any]) -> bool:
    return bool(values) and all(
        isinstance(task, dict) and isinstance(task.get("data"), dict) and "annotations" in task
        for task in values
    )


def records_of(file: str, tasks: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], list[str]]:
    """A record for each answer or unanswered task, and the names of the questions.

    Predictions, drafts and skips are not answers.
    """
    try:
        answers = [list(_answers(file, task)) for task in tasks]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} looks like a Label Studio export, but its annotations cannot be read. "
            "Export the project as JSON again."
        ) from error
    questions = list(dict.fromkeys(name for own in answers for each in own for name in each))
    blank = dict.fromkeys([*questions, ANNOTATOR[0]], "")
    records = [
        task["data"] | blank | answer
        for task, own in zip(tasks, answers, strict=True)
        for answer in own or [{}]
    ]
    return records, [name for name in questions if name != ANNOTATOR[0]]


def _answers(file: str, task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for annotation in task["annotations"] or ():
        user, chosen = annotation.get("completed_by"), dict[str, Any]()
        for result in () if annotation.get("was_cancelled") else annotation.get("result") or ():
            if len(choices := result["value"].get("choices", [])) > 1:
                raise InputError(
                    f"Task {task.get('id', '?')} of {file} has the choices {some(choices)} in one "
                    "annotation. nlclean needs one class in each answer: correct it, and export "
                    "again."
                )
            if choices:
                chosen[result["from_name"]] = choices[0]
        if chosen:
            name = user.get("email") or user.get("id") if isinstance(user, dict) else user
            yield chosen | {ANNOTATOR[0]: name}
