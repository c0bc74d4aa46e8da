"""The list prices that zsx ships, and how a name is found in them. `make prices` writes the table."""

import re
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from zsx.providers.tariffs import ModelFacts

TABLE_FILE = Path(__file__).with_name("price_table.json")


class Names(Struct, frozen=True, omit_defaults=True):
    """The lower-case names that meet any one of these conditions."""

    equal: tuple[str, ...] = ()
    start: tuple[str, ...] = ()
    end: tuple[str, ...] = ()
    contain: tuple[str, ...] = ()
    match: tuple[str, ...] = ()  # regular expressions
    in_all: tuple[tuple["Names", ...], ...] = ()

    def __contains__(self, name: str) -> bool:
        return bool(
            name in self.equal
            or name.startswith(self.start)
            or name.endswith(self.end)
            or (self.contain and any(part in name for part in self.contain))
            or (self.match and any(re.search(pattern, name) for pattern in self.match))
            or (self.in_all and any(all(name in names for names in group) for group in self.in_all))
        )


class Seller(Struct, frozen=True):
    id: str
    url_pattern: str
    makes: Names
    resells: tuple[str, ...]  # the sellers whose lists stand in for models that its own lacks
    models: Raw  # pairs of Names and ModelFacts, left undecoded as few are ever asked for

    def facts(self, model: str) -> ModelFacts | None:
        model, resold = model.lower(), [seller for id in self.resells if (seller := seller_named(id))]
        for name in dict.fromkeys([model, re.sub(r"(?<=-)20\d{6}(?=-|:|$)", _dashed_date, model)]):
            for seller in (self, *resold):
                for names, facts in _models(seller.id):
                    if name in names:
                        return msgspec.json.decode(facts, type=ModelFacts)
        return None


class _Table(Struct):
    sellers: list[Seller]


def seller_named(id: str) -> Seller | None:
    return _sellers().get(id)


def seller_at(url: str) -> Seller | None:
    return next((seller for seller in _sellers().values() if re.match(seller.url_pattern, url)), None)


def maker_of(model: str) -> Seller | None:
    return next((seller for seller in _sellers().values() if model.lower() in seller.makes), None)


@cache
def table_bytes() -> bytes:
    """Empty in a broken installation, where no price is known."""
    with suppress(OSError):
        return TABLE_FILE.read_bytes()
    return b""


@cache
def _sellers() -> dict[str, Seller]:
    with suppress(msgspec.DecodeError):
        return {seller.id: seller for seller in msgspec.json.decode(table_bytes(), type=_Table).sellers}
    return {}


@cache
def _models(seller: str) -> list[tuple[Names, Raw]]:
    return msgspec.json.decode(_sellers()[seller].models, type=list[tuple[Names, Raw]])


def _dashed_date(digits: re.Match[str]) -> str:
    with suppress(ValueError):
        return date.fromisoformat(digits[0]).isoformat()
    return digits[0]
