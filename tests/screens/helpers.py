"""Screens captured from Claude Code 2.1, Codex 0.177, Gemini CLI 0.72, OpenCode 1.19 and pi 0.73. ␛ stands for Esc."""

from datetime import UTC, datetime
from pathlib import Path

from zsx.drivers.panes.screens.reading import read_screen

CAPTURED = Path(__file__).with_name("captured")
NOW = round(datetime(2026, 12, 25, 10, tzinfo=UTC).timestamp() * 1000)


def captured(name):
    return (CAPTURED / f"{name}.txt").read_text("utf-8").replace("␛", "\x1b")


def seen(name, change=lambda screen: screen):
    return read_screen(name.partition("-")[0], change(captured(name)), NOW)
