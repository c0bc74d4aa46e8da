"""All the handlers as one object."""

from zsx.ui.handlers.exporting import ExportingHandlers
from zsx.ui.handlers.managing import ManagingHandlers
from zsx.ui.handlers.opening import OpeningHandlers
from zsx.ui.handlers.worktrees import WorktreeHandlers
from zsx.ui.handlers.writing import WritingHandlers


class Handlers(WritingHandlers, WorktreeHandlers, OpeningHandlers, ManagingHandlers, ExportingHandlers):
    pass
