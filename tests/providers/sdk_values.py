"""Random values of the vendors' own response types."""

import enum
import functools
import types
from datetime import datetime
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel

_DEEPEST = 4
_WORDS = ("a", " two words", "é😀", "line\u2028\n", '"\\', "data: ")


def options(union):
    """The members of a union, at any depth."""
    origin, arguments = get_origin(union), get_args(union)
    if origin is Annotated:
        return options(arguments[0])
    return (
        [o for member in arguments for o in options(member)]
        if origin in (Union, types.UnionType)
        else [union]
    )


@functools.cache
def fields(model):
    model.model_rebuild()
    return {field.alias or name: field for name, field in model.model_fields.items()}


def by_type(union):
    """The members by the value of their `type` field."""
    tags = {model: options(fields(model)["type"].annotation)[0] for model in options(union)}
    return {tag: model for model, literal in tags.items() for tag in get_args(literal)}


def made(random, model, **given):
    """The type as JSON: `given`, its required fields, and some of the others. The SDK itself must accept it."""
    value = _any(random, model, 0) | given
    model.model_validate(value)
    return value


def _any(random, wanted, depth):
    wanted = random.choice(options(wanted))
    origin, arguments = get_origin(wanted), get_args(wanted)
    if origin is Literal:
        return random.choice(arguments)
    if origin is list:
        return [
            _any(random, arguments[0], depth + 1) for _ in range(random.randrange(2) * (depth < _DEEPEST))
        ]
    if isinstance(wanted, type) and issubclass(wanted, BaseModel) and wanted is not BaseModel:
        return {
            key: _any(random, field.annotation, depth + 1)
            for key, field in fields(wanted).items()
            if field.is_required() or (depth < _DEEPEST and random.random() < 0.4)
        }
    if isinstance(wanted, type) and issubclass(wanted, enum.Enum):
        return random.choice([member.value for member in wanted] or [None])
    simple = {
        str: random.choice(_WORDS),
        int: random.randrange(9),
        float: 0.5,
        bool: True,
        dict: {},
        bytes: "YWJj",
    }
    simple[datetime] = "2026-01-01T00:00:00Z"
    return simple.get(origin or wanted)
