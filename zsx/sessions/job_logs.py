"""The end of a job's output."""

import os
from pathlib import Path

from zsx.core.runtime import Job
from zsx.core.tools import ToolError
from zsx.tools.text_files import open_regular

OUTPUT_LINES = 400
_OUTPUT_BYTES = 48_000


def log_tail(job: Job) -> tuple[str, bool]:
    """The text to show, and whether it is the job's own."""
    if not job.output_path:
        return "The agent does not say where its output is.", False
    try:
        with open_regular(Path(job.output_path), job.output_path) as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
            text = file.read(_OUTPUT_BYTES).decode(errors="replace").rstrip("\n")
    except OSError as error:
        return f"Its output cannot be read: {error.strerror}.", False
    except (ToolError, ValueError):
        return f"Its output is no longer in {job.output_path}.", False
    if not text:
        return "No output yet." if job.running else "It printed nothing.", False
    lines = text.split("\n")
    if start or len(lines) > OUTPUT_LINES:
        lines = [f"… earlier output is in {job.output_path}", *lines[-OUTPUT_LINES:]]
    return "\n".join(lines), True
