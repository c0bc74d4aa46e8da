"""What the demo's model says. A conversation's first prompt picks its script, and each reply takes a step."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple


class Step(NamedTuple):
    text: str = ""
    calls: tuple[tuple[str, dict[str, Any]], ...] = ()
    reasoning: str = ""


class Scene(NamedTuple):
    project: str
    title: str
    prompt: str


Script = list[Step | Callable[[str], Step]]  # a function gets the last tool result


def _call(name: str, /, **arguments: Any) -> tuple[str, dict[str, Any]]:
    return name, arguments


def _plan(done: int) -> tuple[str, dict[str, Any]]:
    texts = ("Find the expiry check", "Allow for clock skew", "Get the tests green")
    statuses = ["done"] * done + ["in_progress"] + ["pending"] * 2
    return _call(
        "plan",
        items=[{"text": text, "status": status} for text, status in zip(texts, statuses, strict=False)],
    )


def _review(findings: list[dict[str, Any]], lessons: list[dict[str, Any]]) -> Step:
    return Step(f"```json\n{json.dumps({'findings': findings, 'lessons': lessons}, indent=1)}\n```")


FIX_AUTH = Scene(
    "api", "fix-auth", "Tokens expire mid-request. Refresh them a little early, and get the tests green."
)
DOCS = Scene("api", "rate-limit docs", "Document the rate limits in docs/limits.md.")
NAVBAR = Scene("web", "navbar", "The navbar overflows on phones. Start the watcher and fix it.")
SCENES = (FIX_AUTH, DOCS, NAVBAR)

_FIND_LIMITS = "Find every rate limit"
_FIND_CALLERS = "Find callers of is_expired"
_LIMITS_PAGE = """\
# Rate limits

| Plan | Requests a minute |
|---|---|
| anonymous | 20 |
| member | 600 |
"""
_FIXED = """\
Tokens now renew **30 seconds early**, and both tests pass.

| File | Change |
|---|---|
| `auth/token.py` | `is_expired` allows for `CLOCK_SKEW` |
| `users.txt` | fixtures rebuilt at schema 7 |

```python
refresh(Token("demo", expires_at=100), now=90)  # renewed
```
"""

SCRIPTS: dict[str, Script] = {
    FIX_AUTH.prompt: [
        Step(
            calls=(
                _plan(0),
                _call("bash", command="./serve", background=True),
                _call("read", path="auth/token.py"),
                _call("task", prompt=_FIND_CALLERS, role="explore"),
            ),
            reasoning="The expiry check is the likely cause. I should read it, and see who depends on it.",
        ),
        Step(
            "`is_expired` ignores clock skew, so a token can die on its way to the server.",
            (
                _call(
                    "edit",
                    path="auth/token.py",
                    old="def is_expired(token: Token, now: float) -> bool:\n    return now > token.expires_at",
                    new="CLOCK_SKEW = 30  # seconds\n\n\ndef is_expired(token: Token, now: float) -> bool:\n"
                    "    return now + CLOCK_SKEW > token.expires_at",
                ),
                _plan(2),
                _call("bash", command="./check"),
            ),
        ),
        Step(
            "The refresh test passes. The other one needs fresh fixtures.",
            (_call("bash", command="./reset-db"),),
        ),
        Step(calls=(_call("bash", command="./check"),)),
        lambda result: (
            Step(
                calls=(
                    _plan(3),
                    _call("remember", text="Run ./reset-db after a schema change.", kind="project"),
                )
            )
            if "0 failed" in result
            else Step("The fix is in. `test_login` goes on failing until `./reset-db` is run.")
        ),
        lambda result: Step(_FIXED) if "Saved as lesson" in result else OFF_SCRIPT,
    ],
    _FIND_CALLERS: [
        Step(calls=(_call("grep", pattern="is_expired"),)),
        Step("Only `refresh` in `auth/token.py:17` calls it."),
    ],
    DOCS.prompt: [
        Step("A subagent can collect them.", (_call("task", prompt=_FIND_LIMITS, role="explore"),)),
        Step(calls=(_call("write", path="docs/limits.md", content=_LIMITS_PAGE),)),
        Step("`docs/limits.md` now has a table of the limits by plan."),
    ],
    _FIND_LIMITS: [
        Step(calls=(_call("glob", pattern="**/*.py"), _call("grep", pattern="PER_MINUTE"))),
        Step(calls=(_call("read", path="auth/limits.py"),)),
        Step("All of them are in `PER_MINUTE`, at `auth/limits.py:3`."),
    ],
    NAVBAR.prompt: [
        Step(calls=(_call("bash", command="./watch", background=True), _call("read", path="navbar.css"))),
        Step(
            "The links never wrap. There are two good ways to fix that.",
            (
                _call(
                    "ask",
                    question="What should the links do on a phone?",
                    options=["Wrap", "Scroll sideways"],
                ),
            ),
        ),
        lambda answer: Step(
            calls=(
                _call(
                    "edit",
                    path="navbar.css",
                    old="  gap: 2rem;",
                    new=f"  gap: 1rem;\n  {'overflow-x: auto' if 'croll' in answer else 'flex-wrap: wrap'};",
                ),
            )
        ),
        Step("The navbar fits a phone now. The watcher is still running."),
    ],
    # A review's prompt holds the diff, so these two are found by the file that it names.
    "b/docs/limits.md": [
        Step(calls=(_call("read", path="auth/limits.py"),)),
        _review(
            [
                {
                    "file": "docs/limits.md",
                    "line": 6,
                    "severity": "medium",
                    "message": "The `service` plan is missing.",
                }
            ],
            [
                {
                    "text": "PER_MINUTE is the full list of rate limits.",
                    "kind": "reference",
                    "cites": ["auth/limits.py"],
                }
            ],
        ),
    ],
    "Review this change": [_review([], [])],
}

OFF_SCRIPT: Step = Step(
    """\
This is the demo, so I am a **script** and cannot act on that. All else here is real: the workers, the tools \
and the log.

To use a real model:

1. Quit, and set a key such as `ANTHROPIC_API_KEY`.
2. Run `zsx` in your project, and pick a model.
"""
)


def next_step(first_prompt: str, replies_so_far: int, last_message: str) -> Step:
    keys = [key for key in SCRIPTS if key in first_prompt]
    if first_prompt.startswith("Review this change"):  # it quotes the task too
        keys = [key for key in keys if key not in (scene.prompt for scene in SCENES)]
    if not keys or replies_so_far >= len(SCRIPTS[keys[0]]):
        return OFF_SCRIPT
    step = SCRIPTS[keys[0]][replies_so_far]
    return step if isinstance(step, Step) else step(last_message)
