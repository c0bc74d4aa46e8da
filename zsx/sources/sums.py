"""What the requests of one transcript add up to."""

from collections import defaultdict
from collections.abc import Callable
from hashlib import blake2b
from itertools import groupby

from zsx.core import events as ev
from zsx.core.usage import SLOT_MS, Requests, Spend, Tokens

_UNUSED_HASH = blake2b(digest_size=8)
Slot = tuple[str, int, str, bool]  # a thread, a quarter hour, a model, and whether a subagent asked


def digest(key: str) -> int:
    hashed = _UNUSED_HASH.copy()  # which is quicker than making one
    hashed.update(key.encode("utf-8", "replace"))
    return int.from_bytes(hashed.digest(), signed=True)


class Sums:
    def __init__(self) -> None:
        self.requests: dict[int, int] = {}  # when each was made, by its digest
        self.spend: dict[Slot, Spend] = defaultdict(Spend)
        self.incomplete: set[Slot] = set()

    def add(self, record: ev.Record, usage: ev.UsageRecorded) -> None:
        slot = (record.session, record.at - record.at % SLOT_MS, usage.model, usage.subagent is not None)
        spend = self.spend[slot]
        if usage.incomplete:
            self.incomplete.add(slot)
        if usage.is_counted:
            spend.add(usage.tokens, usage.cost_ticks, 0, usage.is_more)
        if usage.request and not usage.is_more:
            self.requests[digest(usage.request)] = record.at

    def add_all(
        self,
        thread: str,
        model: str,
        keys: list[int],
        ats: list[int],
        tokens: list[Tokens],
        price: Callable[[Requests], int | None],
    ) -> None:
        """Each list has one item for each request."""
        self.requests.update(zip(keys, ats, strict=True))
        start = 0
        for slot, alike in groupby([at - at % SLOT_MS for at in ats]):
            calls = len(list(alike))
            run = slice(start, start := start + calls)
            requests = Requests.of(tokens[run], ats[run])
            total, cost = requests.total, price(requests)
            counts = total.input, total.output, total.cache_read, total.cache_write
            self.spend[thread, slot, model, False] += Spend(*counts, cost or 0, calls, calls * (cost is None))
