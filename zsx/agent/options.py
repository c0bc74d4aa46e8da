"""What whoever starts a worker decides about it."""

from msgspec import Struct


class WorkerOptions(Struct, frozen=True):
    is_detached: bool = False  # in a process of its own, and not on a thread of this one
    outlast_turn: bool = True  # false: take one prompt, and stop the jobs once nothing else is left
    environment: dict[str, str] | None = None  # of whoever asked for it, where its process is another's
