"""What the tables of config.toml are made of."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated

from msgspec import Meta, Struct

from zsx.config.toml_files import dotted

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_]*"


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


def name_problems(table: Iterable[str], names: Iterable[str], form: str = VARIABLE_NAME) -> Iterator[str]:
    for name in names:
        if not re.fullmatch(form, name, re.ASCII):
            yield f"{dotted([*table, name])} is not a valid name. Correct it."


def nul_problems(table: str, *arguments: str | None) -> Iterator[str]:
    """No program can be given one."""
    if any("\0" in text for text in arguments if text):
        yield f"{table} holds a NUL character. Remove it."
