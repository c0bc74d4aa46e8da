import re
import shlex
import sys

import pytest
import typer
from rich.cells import cell_len

from tests.support.rig import MODEL
from tests.ui.terminal import Terminal
from zsx.cli import main
from zsx.cli.commands import app


@pytest.fixture
def zsx(monkeypatch, capsys):
    def call(line, status):
        monkeypatch.setattr(sys, "argv", ["zsx", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        assert ended.value.code == status
        return capsys.readouterr()

    return call


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("lss", '"lss" is not a command. Did you mean "ls"? `zsx --help` lists the commands.'),
        ("pane strt", 'Did you mean "start"? `zsx pane --help`'),
        ("'fix the test'", "write `zsx run PROMPT`"),
        ("help", "Write `zsx --help`."),
        (".", "go there and run `zsx`"),
        ("--nope", "`zsx` has no option --nope."),
        ("agents --jsn", '`zsx agents` has no option --jsn. Did you mean "--json"?'),
        ("agents --json=1", "--json takes no value."),
        ("agents '\x1b[2J'", "`zsx agents` does not expect"),
        ("lessons --kind user add Be brief", "Write `zsx lessons add --kind`."),
        ("config --json get model", "Write `zsx config get --json`."),
        ("--no-detach run go", "--no-detach is for `zsx` alone, and not for `zsx run`."),
        ("run", "`zsx run` needs PROMPT."),
        ("archive", "needs ID. `zsx ls` lists the sessions."),
        ("run fix the test", 'does not expect "the test". Put text with spaces in quotes.'),
        ("run go --model", "--model needs a value."),
        ("run go --max-steps 0", "--max-steps must be a whole number, 1 or more."),
        ("run go --max-cost much", "--max-cost must be a number."),
        ("serve --port 99999", "--port must be a whole number from 0 to 65535."),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_line_that_cannot_be_parsed_gets_one_line_with_cause_and_fix(zsx, line, said):
    out, err = zsx(line, 2)
    assert (out, err.count("\n")) == ("", 1) and err.startswith("zsx: ") and "\x1b" not in err
    assert said in err


def test_help_lists_every_command_once_under_a_heading_with_its_whole_summary(zsx):
    page = zsx("--help", 0).out
    headings = re.findall(r"^(\S.*):$", page, re.MULTILINE)
    assert headings[0] == "Sessions" and len(set(headings)) == len(headings) > 5
    words = " ".join(page.split())
    for name, command in typer.main.get_command(app).commands.items():
        assert words.count(f"{name} {command.get_short_help_str(999)}") == (not command.hidden)


@pytest.mark.parametrize(
    ("command", "usage"),
    [("run", "PROMPT"), ("findings", "ID [FINDING]..."), ("config set", "KEY VALUE"), ("pane", "[COMMAND]")],
)
def test_a_help_page_speaks_of_no_python_types(zsx, command, usage):
    page = zsx(f"{command} --help", 0).out
    assert page.startswith(f"Usage: zsx {command} [OPTIONS] {usage}\n")
    assert not re.search(r"<\w+[>|]|\[required]|x>=", page)


def test_a_list_fits_a_narrow_terminal_and_is_whole_in_a_pipe(rig, project):
    title = "日本語 and a title that is much too long for the line"
    rig.script("Hello.")
    rig.zsx("run", title, "--model", MODEL)
    assert title in rig.zsx("ls")[0]
    with Terminal(project, "ls", COLUMNS="80") as terminal:
        terminal.see("…")
        assert max(map(cell_len, terminal.output.decode().splitlines())) == 80
