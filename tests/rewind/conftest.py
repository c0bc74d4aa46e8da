from tests.support.model_server import Call
from tests.support.rig import protocol, rig
from zsx.sessions.rewinding import apply_rewind, plan_rewind, plan_undo, prompts_of

__all__ = ["protocol", "rig"]


def rewind(rig, number, what="conversation", conflicts="stop"):
    return apply_rewind(rig.sessions, plan_rewind(rig.sessions, rig.session, number, what), conflicts)


def undo(rig, conflicts="stop"):
    return apply_rewind(rig.sessions, plan_undo(rig.sessions, rig.session), conflicts)


def prompts(rig):
    return [prompt.text for prompt in prompts_of(rig.sessions.log, rig.sessions.runtime(rig.session))]


def write(rig, path, content):
    return rig.turn(f"Write {path}", Call("write", path=path, content=content), "Done.")


def edit(rig, path, old, new):
    return rig.turn(f"Make it {new}", Call("edit", path=path, old=old, new=new), "Done.")


def told(rig, prompt="Go on"):
    """All that the model is sent with the next prompt."""
    rig.turn(prompt, "Fine.")
    return "\n".join(text for _, text in rig.requests[-1].messages)


def tree(folder):
    found = sorted(folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None for path in found}
