"""What the tables of config.toml are made of."""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass
