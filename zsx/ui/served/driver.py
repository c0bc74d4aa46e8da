"""Textual's web driver, with the buttons of zsx's page."""

import os
from contextlib import suppress
from typing import cast

from textual.drivers.web_driver import WebDriver
from textual.events import AppFocus
from textual.message import Message
from textual.messages import ExitApp

from zsx.config.actions import ACTIONS


class ButtonPressed(Message):
    def __init__(self, action: str) -> None:
        super().__init__()
        self.action = action


class PageDriver(WebDriver):
    def start_application_mode(self) -> None:
        """Textual's starts as out of focus, which hides the cursor."""
        self._write = self._write_whole  # type: ignore[assignment]
        super().start_application_mode()
        self._app.call_later(self._app.post_message, AppFocus())

    def on_meta(self, packet_type: str, payload: dict[str, object]) -> None:
        if packet_type != "action":
            super().on_meta(packet_type, payload)
        elif (name := cast(str, payload["name"])) in ACTIONS and name != "go_to":  # which takes its key
            self.send_message(ButtonPressed(name))

    def run_input_thread(self) -> None:
        """Its input ends when the page or the server has gone."""
        super().run_input_thread()
        self._app.post_message(ExitApp())

    def _write_whole(self, data: bytes) -> None:
        """With the server killed, the app must still leave in good order, and save its drafts."""
        with suppress(BrokenPipeError):
            while data:
                data = data[os.write(self.fileno, data) :]
