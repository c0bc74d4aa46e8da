"""What the requests of one transcript add up to."""

from collections import defaultdict
from hashlib import blake2b

from zsx.core import events as ev
from zsx.core.usage import SLOT_MS, Spend

Slot = tuple[str, int, str, bool]  # a thread, a quarter hour, a model, and whether a subagent asked


def digest(key: str) -> int:
    return int.from_bytes(blake2b(key.encode("utf-8", "replace"), digest_size=8).digest(), signed=True)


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
