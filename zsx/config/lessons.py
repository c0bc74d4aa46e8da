"""The [lessons] table."""

from typing import Annotated

from msgspec import Meta

from zsx.config.tables import Table


class LessonSettings(Table, frozen=True):
    max_tokens: Annotated[int, Meta(ge=0, le=20_000)] = 2000  # that a model is given; 0 gives none
    stale_after_days: Annotated[int, Meta(ge=0, le=100_000)] = 28  # unused; 0 is never
    from_corrections: bool = True
