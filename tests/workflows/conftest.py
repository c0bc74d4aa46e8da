import tomlkit

from tests.support.rig import protocol, rig
from zsx.core.commands import Prompt
from zsx.core.errands import WorkflowErrand
from zsx.core.values import Terms

__all__ = ["protocol", "rig"]

DIAMOND = """
[inputs.topic]
[steps.a]
prompt = "A: {{inputs.topic}}"
[steps.b]
prompt = "B: {{steps.a}}"
[steps.c]
prompt = "C: alone"
[steps.d]
prompt = "D: {{steps.b}} and {{ steps.c }}"
"""


def echo(request):
    return f"<{request.first_prompt}>"


def source_of(needs):
    """Each step's prompt is its name."""
    return tomlkit.dumps({"steps": {name: {"prompt": name, "needs": each} for name, each in needs.items()}})


def send(rig, source, resumes=False, max_cost=None, **inputs):
    errand = WorkflowErrand(source, inputs, "flow", "flow.toml", resumes=resumes)
    rig.sessions.send(rig.session, Prompt("/workflow flow", Terms(max_cost=max_cost, errand=errand))).wait()


def statuses(state):
    return {name: step.status for name, step in state.workflow.steps.items()} if state.workflow else {}


def asked(rig, since=0):
    return sorted(request.first_prompt for request in rig.requests[since:])
