import json

from tests.support.claude_session import ClaudeSession

REVIEW = "Review this change"
EMPTY = '{"findings": []}'
TWO = json.dumps(
    {
        "findings": [
            {"file": "a.py", "line": 2, "severity": "low", "message": "A [bold]stray[/] name, see @b.py"},
            {"file": "a.py", "line": 1, "severity": "high", "message": "Off by one."},
        ]
    }
)


def reviewed(server):
    return [request for request in server.requests if request.first_prompt.startswith(REVIEW)]


def claude_with_edits(project):
    claude = ClaudeSession(project).prompt("Count from one")
    for name, text in (("a.py", "start = 1\nstray = 2\n"), ("key.pem", "private\n")):
        (project / name).write_text(text)
        path = str(project / name)
        claude.call(name, "Write", file_path=path, content=text)
        claude.result(name, type="create", filePath=path, content=text, structuredPatch=[])
    return claude.reply("Done.")
