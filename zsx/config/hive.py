"""What config.toml says of hives, and the shape that one takes."""

from itertools import cycle, islice
from typing import Annotated, NamedTuple

from msgspec import Meta

from zsx.config.tables import Count, Table
from zsx.core.errands import HiveErrand
from zsx.core.errors import UsageError

MOST_MEMBERS = 16
MOST_ROUNDS = 10
_USUAL_MEMBERS = 3


class HiveSettings(Table, frozen=True):
    models: Annotated[tuple[str, ...], Meta(max_length=MOST_MEMBERS)] = ()
    members: Annotated[int, Meta(ge=2, le=MOST_MEMBERS)] | None = None
    rounds: Annotated[int, Meta(ge=1, le=MOST_ROUNDS)] = 3
    max_steps: Count = 20  # for a member in one round


class Lineup(NamedTuple):
    models: tuple[str, ...]  # one for each member
    rounds: int


def lineup(settings: HiveSettings, errand: HiveErrand, sessions_model: str) -> Lineup:
    """Several models get a member each, unless a number is given: then they take turns."""
    models = errand.models or settings.models or (sessions_model,)
    counts = (errand.members, _several(errand.models), settings.members, _several(models))
    members = next((count for count in counts if count is not None), _USUAL_MEMBERS)
    rounds = settings.rounds if errand.rounds is None else errand.rounds
    if not 2 <= members <= MOST_MEMBERS:
        raise UsageError(f"A hive has 2 to {MOST_MEMBERS} members. Give a number in that range.")
    if not 1 <= rounds <= MOST_ROUNDS:
        raise UsageError(f"A hive takes 1 to {MOST_ROUNDS} rounds. Give a number in that range.")
    if len(errand.models) > members:
        raise UsageError(f"That is {len(errand.models)} models for {members} members. Leave out --members.")
    return Lineup(tuple(islice(cycle(models), members)), rounds)


def _several(models: tuple[str, ...]) -> int | None:
    return len(models) if len(models) > 1 else None
