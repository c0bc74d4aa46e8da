"""Trusting the repository's own config."""

from pathlib import Path

from zsx.agent.configuration import layers_at
from zsx.ui.handlers.base import HandlerBase


class TrustHandlers(HandlerBase):
    def do_trust(self) -> None:
        from zsx.config.layers import REPOSITORY_FILE
        from zsx.ui.dialogs.trust import TrustReview

        layers = layers_at(self.desk.sessions.folders, Path(self.desk.folder))
        if layers.waiting:
            self.app.open_dialog(TrustReview(self.app, layers))
        else:
            self.desk.say(
                f"All of {REPOSITORY_FILE} applies"
                if layers.exists
                else f"There is no {REPOSITORY_FILE} here"
            )
