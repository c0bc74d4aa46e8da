"""What every piece of the charts is drawn with."""

from collections.abc import Callable
from typing import NamedTuple

from rich.segment import Segment

from zsx.sessions.usage_report import Usage
from zsx.ui.charts.fills import Fill
from zsx.ui.charts.subject import Measure, amount
from zsx.ui.palette import Palette


class Look(NamedTuple):
    width: int
    palette: Palette
    measure: Measure
    fills: dict[str, Fill]  # by agent, in the order that they are stacked
    label: Callable[[str], str]  # what people call an agent

    def stack(self, usage: Usage) -> list[int]:
        agents = usage.by("agent")
        return [amount(agents[agent], self.measure) if agent in agents else 0 for agent in self.fills]

    def swatch(self, agent: str) -> Segment:
        return self.fills[agent].drawn("■")
