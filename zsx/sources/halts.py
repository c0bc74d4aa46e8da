"""Agents tell their models of a call that the user stopped or denied as of any error, in words of their own."""

from zsx.core.values import Halt

_OPENINGS: dict[Halt, tuple[str, ...]] = {
    "denied": (
        "The user doesn't want to proceed with this tool use",  # Claude Code
        *("exec command rejected by user", "patch rejected by user"),  # Codex
        "[Operation Cancelled] Reason: User denied",  # Gemini CLI
        *("The user rejected permission", "The user dismissed this question"),  # OpenCode
    ),
    "stopped": (
        "[Request interrupted by user",  # Claude Code
        "aborted by user",  # Codex
        *("[Operation Cancelled]", "Cancelled."),  # Gemini CLI
        "Tool execution aborted",  # OpenCode
        *("Operation aborted", "Command aborted"),  # pi
    ),
}


def halt_in(error: str) -> Halt | None:
    return next((halt for halt, openings in _OPENINGS.items() if error.startswith(openings)), None)
