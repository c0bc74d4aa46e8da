"""All the handlers as one object."""

from zsx.ui.handlers.context import ContextHandlers
from zsx.ui.handlers.effort import EffortHandlers
from zsx.ui.handlers.exporting import ExportingHandlers
from zsx.ui.handlers.hosts import HostHandlers
from zsx.ui.handlers.opening import OpeningHandlers
from zsx.ui.handlers.reviews import ReviewHandlers
from zsx.ui.handlers.rewind import RewindHandlers
from zsx.ui.handlers.trust import TrustHandlers
from zsx.ui.handlers.workflows import WorkflowHandlers


class Handlers(
    HostHandlers,
    WorkflowHandlers,
    OpeningHandlers,
    ExportingHandlers,
    EffortHandlers,
    ContextHandlers,
    ReviewHandlers,
    RewindHandlers,
    TrustHandlers,
):
    """`HostHandlers` brings those whose actions it takes another way, and stands in front of all."""
