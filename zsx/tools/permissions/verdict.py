"""What the rules say about one call."""

from typing import Literal

from msgspec import Struct


class Verdict(Struct, frozen=True):
    action: Literal["allow", "ask", "deny"]
    reason: str = ""
    always: tuple[str, ...] = ()  # the rules that would allow this call; none when no rule can


ALLOWED = Verdict("allow", "It needs no approval.")
