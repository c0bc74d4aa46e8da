"""Writing a prompt in the user's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from zsx.core.errors import UsageError, ZsxError
from zsx.tools.text_files import plain_text


def edit_externally(text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="zsx-") as folder:
        path = Path(folder, "prompt.md")
        path.write_text(text, encoding="utf-8")
        try:
            status = subprocess.call([*shlex.split(editor), path])
            edited = plain_text(path.read_bytes())
        except (OSError, ValueError) as error:
            raise UsageError(
                f"Cannot edit with {editor}: {error}. Set EDITOR to your editor's command."
            ) from error
    if status:
        ending = "was interrupted" if status < 0 else f"exited with status {status}"
        raise ZsxError(f"{editor} {ending}, so the draft is as it was.")
    return edited.rstrip("\n")
