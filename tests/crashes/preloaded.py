"""What every victim is forked with, as imports would be most of what a kill costs."""

import gc
import os
import runpy
import sys
import warnings
from importlib import import_module

_MODULES = """zsx.cli.commands zsx.cli.running zsx.cli.rewinding zsx.cli.screen zsx.agent.session
    zsx.sessions.workers.worker zsx.sessions.searching.indexing zsx.ui.app zsx.ui.handlers.table psutil"""


def load():
    from zsx.ui.launch import _import_textual

    _import_textual(kitty_keyboard=False)
    for module in _MODULES.split():
        import_module(module)
    gc.freeze()


def become(module, arguments, cwd, environment, output):
    """As `python -m module arguments` in a session of its own. `output` is a file, or a terminal."""
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(output, os.O_RDWR | os.O_APPEND)
    for number in range(3):
        os.dup2(descriptor, number)
    sys.stdin = sys.__stdin__ = os.fdopen(0)
    sys.argv = [module, *arguments]
    warnings.filterwarnings("ignore", ".* found in sys.modules")
    runpy.run_module(module, run_name="__main__")


if "pytest" not in sys.modules:  # in the fork server
    load()
