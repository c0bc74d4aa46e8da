"""What whoever hosts a worker decides about it."""

from msgspec import Struct


class WorkerOptions(Struct, frozen=True):
    can_ask: bool = True  # false: nobody is there, so what would be asked is denied
    outlast_turn: bool = True  # false: leave the queue alone, and stop the jobs once nothing else is left
    max_steps: int | None = None  # these two override the config
    max_cost: float | None = None
