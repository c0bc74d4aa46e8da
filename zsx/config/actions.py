"""The one table of actions. It feeds the keys, the hints, help, the palette, `/` commands and docs/keys.md."""

from typing import Literal, NamedTuple

Context = Literal[
    "anywhere",
    "composer",
    "list",
    "transcript",
    "dialog",
    "inbox",
    "panels",
    "charts",
    "changes",
    "travel",
    "branches",
    "quitting",
]
CONTEXT_TITLES: dict[Context, str] = {
    "anywhere": "Anywhere",
    "composer": "Composer",
    "list": "Session list",
    "transcript": "Transcript",
    "inbox": "Inbox",
    "panels": "Panels",
    "charts": "Charts",
    "changes": "Changes",
    "travel": "Time travel",
    "branches": "Branches and their diff",
    "quitting": "When quitting",
    "dialog": "Any dialog",
}
# Where a plain character is typing, and so cannot be a key.
TYPING_CONTEXTS: tuple[Context, ...] = ("anywhere", "composer", "dialog")


class Action(NamedTuple):
    name: str
    summary: str
    keys: dict[Context, tuple[str, ...]]
    command: str = ""  # its name after `/`; the palette lists the actions that have one
    argument: str = ""


def _action(name: str, summary: str, command: str = "", argument: str = "", **keys: str) -> Action:
    table = {context: tuple(keys[context].split()) for context in CONTEXT_TITLES if context in keys}
    return Action(name, summary, table or {"anywhere": ()}, command, argument)


ACTIONS = {
    action.name: action
    for action in (
        _action("new", "New session", "new", "[FOLDER]", anywhere="ctrl+n", list="n"),
        _action("worktree", "New session in a git worktree", "worktree", "[FOLDER]", anywhere="f8", list="w"),
        _action("inbox", "Answer requests", "inbox", anywhere="ctrl+t"),
        _action("next_needing", "Next session that needs you", "next", anywhere="ctrl+]"),
        _action("next_session", "Next session", anywhere="ctrl+down f4", list="j down ]"),
        _action("previous_session", "Previous session", anywhere="ctrl+up f3", list="k up ["),
        _action("palette", "Find an action or a session", anywhere="ctrl+p"),
        _action("interrupt", "Interrupt; twice to quit", anywhere="ctrl+c"),
        _action("back", "Back", anywhere="escape"),
        _action("next_zone", "Go round composer, transcript and list", anywhere="tab"),
        _action("mode", "Permission mode", "mode", "[ask|edit|plan|auto]", anywhere="shift+tab"),
        _action("model", "Pick a model", "model", "[PROVIDER/MODEL]", anywhere="ctrl+l"),
        _action("panels", "Tools, jobs, subagents, usage, lessons", "panels", anywhere="f2"),
        _action(
            "search",
            "Search the transcript",
            "search",
            "[TEXT]",
            anywhere="ctrl+f",
            transcript="/",
            travel="/",
        ),
        _action("search_all", "Search all sessions", "find", "[TEXT]", anywhere="ctrl+r", list="s"),
        _action("charts", "Charts of all agents' tokens and cost", "charts", anywhere="f5", list="u"),
        _action("all_jobs", "Jobs and subagents of all sessions", "running", anywhere="f6", list="b"),
        _action("changes", "The session's changes, by file", "changes", anywhere="f7", list="c"),
        _action("expand", "Expand or fold everything", "expand", anywhere="ctrl+o"),
        _action(
            "copy",
            "Copy the reply's or entry's source",
            "copy",
            anywhere="ctrl+y",
            transcript="y",
            travel="y",
        ),
        _action(
            "page_up", "Page up", anywhere="pageup", transcript="b", changes="b", travel="b", branches="b"
        ),
        _action(
            "page_down",
            "Page down",
            anywhere="pagedown",
            transcript="space",
            changes="space",
            travel="space",
            branches="space",
        ),
        _action(
            "top",
            "Go to the start",
            anywhere="ctrl+home",
            transcript="g home",
            inbox="g home",
            panels="g home",
            charts="g home",
            changes="g home",
            travel="g home",
            branches="g home",
        ),
        _action(
            "bottom",
            "Go to the end",
            anywhere="ctrl+end",
            transcript="G end",
            inbox="G end",
            panels="G end",
            charts="G end",
            changes="G end",
            travel="G end",
            branches="G end",
        ),
        _action("help", "Keys and commands", "help", anywhere="f1", list="?", transcript="?", travel="?"),
        _action("quit", "Quit", "quit", anywhere="ctrl+q", list="q"),
        _action("stop", "Stop the turn and its subagents", "stop"),
        _action("tools", "Pending tools and the plan", "tools"),
        _action("jobs", "Background jobs", "jobs"),
        _action("subagents", "Subagents", "subagents"),
        _action("usage", "Tokens and cost", "usage"),
        _action("lessons", "Lessons and reviews", "lessons"),
        _action("statistics", "Turn times, costs, files, commands, errors", "stats", list="i"),
        _action("context", "What fills the model's window", "context"),
        _action("compact", "Summarise the conversation, to make room", "compact", "[FOCUS]"),
        _action("effort", "How hard the model thinks", "effort", "[LEVEL]"),
        _action("travel", "Step back through the session", "travel", anywhere="f9", transcript="t"),
        _action("fork", "Fork the session", "fork", list="f", transcript="f", travel="f"),
        _action("branches", "The session's forks, as a tree", "branches", list="B"),
        _action("compare", "Compare two sessions, side by side", "diff", "[ID]", branches="d"),
        _action("rewind", "Go back to before a prompt", "rewind", "[N|undo]", transcript="r", travel="r"),
        _action("mcp", "MCP servers and their tools", "mcp"),
        _action("trust", "Review the repository's own config", "trust"),
        _action("remember", "Write a lesson", "remember", "[TEXT]"),
        _action("export", "Export the session", "export", "[md|html|jsonl|FILE]"),
        _action("remove_worktree", "Remove the session's worktree", "remove-worktree"),
        _action("theme", "Pick a theme", "theme", "[NAME]"),
        _action("demo", "Play the demo", "demo"),
        _action("send", "Send; again to steer the turn", composer="enter"),
        _action("newline", "New line", composer="ctrl+j shift+enter"),
        _action("recall_older", "Edit what is queued; earlier prompt", composer="up"),
        _action("recall_newer", "Later prompt", composer="down"),
        _action("editor", "Write in $EDITOR", composer="ctrl+g"),
        _action("open", "Write to this session", list="enter"),
        _action("go_to", "Go to that row", list="1 2 3 4 5 6 7 8 9"),
        _action("filter", "Filter the list", "filter", list="/"),
        _action("history", "Show or hide older sessions", "history", list="h"),
        _action("rename", "Rename the session", "rename", "[TITLE]", list="r"),
        # No letters for these two: a sentence typed after a stray Esc must not end a session.
        _action("archive", "Archive the session", "archive", "[REASON]", list="ctrl+e"),
        _action("remove", "Delete the session", "delete", list="ctrl+d delete"),
        _action("entry_down", "Next entry", transcript="j down"),
        _action("entry_up", "Previous entry", transcript="k up"),
        _action("toggle", "Fold, unfold, or open a subagent", transcript="enter", travel="enter"),
        _action("copy_code", "Copy the last code block", "copy-code", transcript="c"),
        _action("allow", "Allow once", inbox="y"),
        _action("allow_always", "Allow the rule for this session", inbox="a"),
        _action("allow_saved", "Allow the rule, and save it in config", inbox="s"),
        _action("deny", "Deny, or dismiss a call", inbox="n"),
        _action("deny_with_text", "Deny, and say what to do instead", inbox="t"),
        _action("visit", "Go to the session that asks", inbox="o"),
        _action("stop_item", "Stop the job or subagent; retire the lesson", panels="x"),
        _action("verify", "Verify the lesson", panels="v"),
        _action("next_period", "Longer period", charts="p"),
        _action("previous_period", "Shorter period", charts="P"),
        _action("measure", "Cost or tokens", charts="t"),
        _action("earlier", "Earlier column", charts="left h"),
        _action("later", "Later column", charts="right l"),
        _action("next_file", "Next file", changes="tab right ]"),
        _action("previous_file", "Previous file", changes="shift+tab left ["),
        _action("next_hunk", "Next hunk", changes="n"),
        _action("previous_hunk", "Previous hunk", changes="p"),
        _action("comment", "Comment on the line, or edit its comment", changes="enter c"),
        _action("select_lines", "Start or drop a range of lines", changes="v"),
        _action("delete_comment", "Delete the line's comment", changes="x delete"),
        _action("delete_comments", "Delete all unsent comments", changes="X"),
        _action("send_comments", "Send all comments as one prompt", changes="S"),
        _action("scope", "Its branch, its edits, or all that is uncommitted", changes="t"),
        _action("refresh", "Read the changes again", changes="r"),
        _action("step_back", "Previous message", travel="left h k"),
        _action("step_forward", "Next message", travel="right l j"),
        _action("previous_turn", "Previous prompt", travel="up [", branches="p ["),
        _action("next_turn", "Next prompt", travel="down ]", branches="n ]"),
        _action("mark", "Mark one of two to compare", branches="m"),
        _action("leave_running", "Quit, and leave the sessions running", quitting="y q"),
        _action("stop_all", "Stop them all, and quit", quitting="x"),
        _action("accept", "Choose", dialog="enter"),
        _action(
            "down",
            "Down",
            dialog="down",
            inbox="j",
            panels="j",
            charts="down j",
            changes="down j",
            branches="down j",
        ),
        _action(
            "up", "Up", dialog="up", inbox="k", panels="k", charts="up k", changes="up k", branches="up k"
        ),
        _action("next_tab", "Next request, panel or chart", dialog="tab", panels="right"),
        _action("previous_tab", "Previous request, panel or chart", dialog="shift+tab", panels="left"),
    )
}
COMMANDS = {action.command: action for action in ACTIONS.values() if action.command}
