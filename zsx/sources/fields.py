"""Taking values out of JSON that a model or another version wrote, and that may have any shape."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Raw

from zsx.core.values import PlanItem

NULL = Raw(b"null")
_STEPS: dict[str, Literal["in_progress", "done"]] = {"in_progress": "in_progress", "completed": "done"}


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def first_text(holder: dict[str, Any], *keys: str) -> str:
    """Of the first of these keys that has some."""
    for key in keys:
        if (value := holder.get(key)) and isinstance(value, str):
            return value
    return ""


def objects(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def questions(arguments: dict[str, Any]) -> str:
    """Those of a call that asks the user, one to a line."""
    return "\n".join(first_text(each, "question", "title") for each in objects(arguments.get("questions")))


def plan_item(text: str, status: object) -> PlanItem:
    """All the agents have the same words for how far a step is."""
    return PlanItem(text, _STEPS.get(string(status), "pending"))


def plan_of(steps: object, key: str) -> tuple[PlanItem, ...]:
    """`key` is that of a step's text."""
    kept = (step for step in objects(steps) if step.get("status") != "cancelled")
    return tuple(plan_item(string(step.get(key)), step.get("status")) for step in kept)


def step_under_way(plan: Iterable[PlanItem]) -> str:
    return next((step.text for step in plan if step.status == "in_progress"), "")
