"""All the handlers as one object."""

from zsx.ui.handlers.agents import AgentHandlers
from zsx.ui.handlers.context import ContextHandlers
from zsx.ui.handlers.effort import EffortHandlers
from zsx.ui.handlers.exporting import ExportingHandlers
from zsx.ui.handlers.hive import HiveHandlers
from zsx.ui.handlers.mcp import McpHandlers
from zsx.ui.handlers.opening import OpeningHandlers
from zsx.ui.handlers.panes import PaneHandlers
from zsx.ui.handlers.reviews import ReviewHandlers
from zsx.ui.handlers.rewind import RewindHandlers
from zsx.ui.handlers.statistics import StatisticsHandlers
from zsx.ui.handlers.travel import TravelHandlers
from zsx.ui.handlers.trust import TrustHandlers
from zsx.ui.handlers.workflows import WorkflowHandlers
from zsx.ui.handlers.worktrees import WorktreeHandlers
from zsx.ui.handlers.writing import WritingHandlers


class Handlers(
    HiveHandlers,
    WorkflowHandlers,
    WritingHandlers,
    WorktreeHandlers,
    OpeningHandlers,
    AgentHandlers,
    PaneHandlers,
    ExportingHandlers,
    EffortHandlers,
    StatisticsHandlers,
    ContextHandlers,
    TravelHandlers,
    ReviewHandlers,
    RewindHandlers,
    McpHandlers,
    TrustHandlers,
):
    pass
