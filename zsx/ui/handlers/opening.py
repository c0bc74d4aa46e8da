"""Actions that open a dialog. Each is imported when first used, to keep start-up short."""

from zsx.ui.handlers.base import HandlerBase


class OpeningHandlers(HandlerBase):
    def do_inbox(self) -> None:
        from zsx.ui.dialogs.inbox import Inbox

        self.app.open_dialog(Inbox(self.app))

    def do_palette(self) -> None:
        from zsx.ui.dialogs.pickers import CommandPalette

        self.app.open_dialog(CommandPalette(self.app))

    def do_help(self) -> None:
        from zsx.ui.dialogs.help import Help

        self.app.open_dialog(Help(self.app))

    def do_filter(self) -> None:
        from zsx.ui.dialogs.finding import ListFilter

        self.app.enter("list")
        self.app.open_dialog(ListFilter(self.app))

    def do_search(self, text: str = "") -> None:
        from zsx.ui.dialogs.finding import TranscriptSearch

        if self.app.list_covers_transcript:
            self.app.enter("composer")
        search = TranscriptSearch(self.app)
        search.text = text
        self.app.open_dialog(search)

    def do_search_all(self, text: str = "") -> None:
        from zsx.ui.dialogs.search_all import SearchAll

        search = SearchAll(self.app)
        search.text = text
        self.app.open_dialog(search)

    def do_charts(self) -> None:
        from zsx.ui.dialogs.charts import Charts

        self.app.open_dialog(Charts(self.app))

    def do_all_jobs(self) -> None:
        from zsx.ui.dialogs.all_jobs import AllJobs

        self.app.open_dialog(AllJobs(self.app))

    def do_changes(self) -> None:
        from zsx.ui.dialogs.changes import Changes

        self.app.open_dialog(Changes(self.app))

    def do_statistics(self) -> None:
        from zsx.ui.dialogs.statistics import StatisticsDialog

        self.app.open_dialog(StatisticsDialog(self.app))

    def do_mcp(self) -> None:
        from zsx.ui.dialogs.mcp_servers import McpServers

        self.app.open_dialog(McpServers(self.app))

    def do_panels(self) -> None:
        self._open_panel("")

    def do_tools(self) -> None:
        self._open_panel("tools")

    def do_jobs(self, job: str = "") -> None:
        self._open_panel("jobs", job)

    def do_subagents(self) -> None:
        self._open_panel("subagents")

    def do_usage(self) -> None:
        self._open_panel("usage")

    def do_lessons(self, words: str = "") -> None:
        from zsx.ui.dialogs.lessons import Lessons

        self.app.open_dialog(Lessons(self.app, words))

    def _open_panel(self, tab: str, entry: str = "") -> None:
        from zsx.ui.dialogs.panels import Panels

        self.app.open_dialog(Panels(self.app, tab, entry))
