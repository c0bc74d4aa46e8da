"""Setting the demo up in a temporary folder, and clearing it away."""

import shlex
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from zsx.config.folders import Folders
from zsx.core.commands import Prompt
from zsx.demo.project import FILES
from zsx.demo.script import SCENES
from zsx.demo.server import MODEL, ScriptedModel
from zsx.sessions.host import Sessions

_CONFIG = """\
model = "demo/{model}"
providers.demo.base_url = "{url}"
models."demo/{model}" = {{ context_window = 16000, input_price = 3, output_price = 15 }}
watch.enabled = false
permissions.allow = ["bash(./check)", "bash(./serve)", "bash(./watch)"]
"""


@contextmanager
def demo_sessions(word_pause_s: float = 0.035) -> Iterator[tuple[Sessions, Path, str]]:
    """The sessions at work, the folder for new ones, and the session to open first."""
    with tempfile.TemporaryDirectory(prefix="zsx-demo-") as scratch, ScriptedModel(word_pause_s) as server:
        root = Path(scratch).resolve()
        _write_projects(root)
        folders = Folders.under(root / "zsx")
        folders.config.mkdir()
        folders.config_file.write_text(_CONFIG.format(model=MODEL, url=server.base_url))
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            with closing(Sessions(folders)) as sessions:
                started = []
                for scene in SCENES:
                    started.append(
                        sessions.create(root / scene.project, f"demo/{MODEL}", "edit", scene.title)
                    )
                    sessions.send(started[-1], Prompt(scene.prompt))
                yield sessions, root / SCENES[0].project, started[0]
        finally:
            server.shutdown()


def _write_projects(root: Path) -> None:
    for name, text in FILES.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("{python}", shlex.quote(sys.executable)))
        if text.startswith("#!"):
            path.chmod(0o755)
