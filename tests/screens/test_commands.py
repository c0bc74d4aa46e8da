import shlex

import pytest

from zsx.drivers.panes.screens.commands import agent_of, resuming, resuming_by_script


@pytest.mark.parametrize(
    ("command", "agent"),
    [
        ("/usr/local/bin/claude --model opus", "claude"),
        ("/home/ada/.local/share/claude/versions/2.1.358", "claude"),
        ("env -u DEBUG A=1 npx -y @anthropic-ai/claude-code@latest", "claude"),
        ("node --no-warnings /lib/node_modules/@anthropic-ai/claude-code/cli.js", "claude"),
        ("node /lib/node_modules/@openai/codex/bin/codex.js resume", "codex"),
        ("pnpm dlx @google/gemini-cli", "gemini"),
        ("bunx opencode-ai", "opencode"),
        ("bun /lib/pi-coding-agent/dist/cli.js", "pi"),
        ("vim claude", None),
        ("claude-agent-acp", None),
        ("env A=1", None),
        ("node", None),
        ("", None),
    ],
)
def test_which_agent_a_command_runs(command, agent):
    assert agent_of(shlex.split(command)) == agent


@pytest.mark.parametrize(
    ("command", "resumed"),
    [
        ("claude", "claude --resume ID"),
        (
            "env A=1 claude --verbose 'fix it' --model opus",
            "env A=1 claude --resume ID --verbose --model opus",
        ),
        ("claude -c --fork-session --session-id old -w tree", "claude --resume ID"),
        ("claude --resume --add-dir a b --resume=old -- go", "claude --resume ID --add-dir a b"),
        (
            "claude --append-system-prompt '- be brief' go",
            "claude --resume ID --append-system-prompt '- be brief'",
        ),
        ("claude --dangerously-skip-permissions go", "claude --resume ID --dangerously-skip-permissions"),
        ("codex -c a=1 resume --last --no-daemon go", "codex resume ID -c a=1 --no-daemon"),
        ("codex fork old -mo3 go -i a.png", "codex resume ID -mo3"),
        ("gemini -i go -r latest -m pro", "gemini --resume ID -m pro"),
        ("opencode ../shop -c --prompt go", "opencode --session ID ../shop"),
        ("pi -c @notes.md -nt go --thinking high", "pi --session ID -nt --thinking high"),
        ("npm exec claude -- --model opus", "npm exec claude -- --resume ID --model opus"),
    ],
)
def test_resuming_keeps_the_flags_and_drops_the_prompt(command, resumed):
    agent = agent_of(words := shlex.split(command))
    assert resuming(agent, words, "ID") == shlex.split(resumed)
    assert resuming(agent, shlex.split(resumed), "ID") == shlex.split(resumed)


@pytest.mark.parametrize(
    ("script", "resumes"),
    [
        ('# give it $1\nA=1 exec "$HOME/bin/claude" \\\n  --model opus "$@"', True),
        ("claude", False),
        ('make "$@"; claude', False),
        ('cd "$1"; shift; claude "$@"', False),
        ('claude --continue "$@"', False),
        ('claude "Fix it" "$@"', False),
        ('make "$@"\nclaude "$@"', False),
    ],
)
def test_a_script_gets_the_flag_only_if_the_agent_would(script, resumes):
    resumed = resuming_by_script("claude", ["work", "--verbose", "a prompt"], script, "ID")
    assert resumed == (["work", "--resume", "ID", "--verbose"] if resumes else None)


def test_what_cannot_be_resumed():
    assert resuming("aider", ["aider"], "ID") is None
    assert resuming("claude", ["./start.sh"], "ID") is None
    assert resuming("claude", ["claude"], "--dangerously-skip-permissions") is None
