"""Token counts and what they cost."""

from msgspec import Struct, field

TICKS_PER_DOLLAR = 10**10
# For one request. Figures from here on are garbage, and their sums would not fit the database.
TOO_MANY_TOKENS = 1 << 37
TOO_MANY_TICKS = 10**16


class Tokens(Struct, frozen=True):
    """One request's tokens. `input` leaves out cached tokens; `output` includes reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the part of cache_write kept for an hour, which costs more

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


class Requests(Struct, frozen=True):
    """Several to one model, each with its time."""

    each: list[Tokens]
    times: list[int]
    total: Tokens

    @classmethod
    def of(cls, each: list[Tokens], times: list[int]) -> "Requests":
        input = output = read = written = for_an_hour = 0
        for tokens in each:
            input += tokens.input
            output += tokens.output
            read += tokens.cache_read
            written += tokens.cache_write
            for_an_hour += tokens.cache_write_1h
        return cls(each, times, Tokens(input, output, read, written, for_an_hour))


class Spend(Struct):
    """A sum of requests. Cost is kept in integer ticks so that sums are exact."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost_ticks: int = 0
    calls: int = 0
    unpriced_calls: int = 0
    api_ms: int = 0

    def add(self, tokens: Tokens, cost_ticks: int | None, api_ms: int, is_more: bool = False) -> None:
        add_to([self], tokens, cost_ticks, api_ms, is_more)

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.prompt + self.output

    @property
    def is_priced(self) -> bool:
        return self.cost_ticks > 0 and not self.unpriced_calls

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced_calls or not self.calls else self.cost_ticks / TICKS_PER_DOLLAR


def add_to(sums: list[Spend], tokens: Tokens, cost_ticks: int | None, api_ms: int, is_more: bool) -> None:
    calls = 0 if is_more else 1
    for spend in sums:
        spend.input += tokens.input
        spend.output += tokens.output
        spend.cache_read += tokens.cache_read
        spend.cache_write += tokens.cache_write
        spend.calls += calls
        spend.api_ms += api_ms
        if cost_ticks is None:
            spend.unpriced_calls += calls
        else:
            spend.cost_ticks += cost_ticks


SLOT_MS = 15 * 60 * 1000  # every time zone's midnight falls on a quarter hour
_SLOTS_KEPT = 26 * 4


class Ledger(Struct):
    """A session's usage, split between its main agent and its subagents."""

    main: Spend = field(default_factory=Spend)
    subagent: Spend = field(default_factory=Spend)
    by_model: dict[str, Spend] = {}
    by_role: dict[str, dict[str, Spend]] = {}  # `subagent`, by role and then by model
    incomplete: bool = False
    recent: dict[int, Spend] = {}  # the last day's spend, by quarter hour

    @property
    def total(self) -> Spend:
        return self.main + self.subagent

    def for_model(self, model: str) -> Spend:
        return self.by_model.setdefault(model, Spend())

    def for_role(self, role: str, model: str) -> Spend:
        return self.by_role.setdefault(role, {}).setdefault(model, Spend())

    def roles(self) -> dict[str, Spend]:
        """The dearest first."""
        sums = ((role, sum(models.values(), Spend())) for role, models in self.by_role.items())
        return dict(sorted(sums, key=lambda item: (-item[1].cost_ticks, -item[1].total, item[0])))

    def slot(self, at: int) -> Spend:
        key = at // SLOT_MS
        if key not in self.recent:
            self.recent = {old: spend for old, spend in self.recent.items() if old > key - _SLOTS_KEPT}
            self.recent[key] = Spend()
        return self.recent[key]

    def absorb(self, other: "Ledger", *, as_role: str | None = None) -> None:
        for role, models in (other.by_role if as_role is None else {as_role: other.by_model}).items():
            for model, spend in models.items():
                if spend.calls:
                    known = self.for_role(role, model)
                    self.by_role[role][model] = known + spend
        if as_role is not None:
            self.subagent += other.total
        else:
            self.main, self.subagent = self.main + other.main, self.subagent + other.subagent
        self.incomplete |= other.incomplete
        for model, spend in other.by_model.items():
            self.by_model[model] = self.for_model(model) + spend
        for key, spend in other.recent.items():
            self.recent[key] = self.recent.get(key, Spend()) + spend

    def since(self, at: int, until: float = float("inf")) -> Spend:
        """What was spent from `at` on, which is a quarter hour within the last day."""
        return sum((spend for key, spend in self.recent.items() if at <= key * SLOT_MS < until), Spend())
