from pathlib import Path

import pytest

from tests.workflows.conftest import DIAMOND, source_of
from zsx.agent.workflows.checking import checked
from zsx.config.settings import Settings
from zsx.config.workflow_files import parse_workflow
from zsx.core.errands import WorkflowErrand
from zsx.core.errors import UsageError
from zsx.sessions.workflows import errand_of, listed

ONE = '[steps.one]\nprompt = "Go"\n'


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("", "has no named steps"),
        ('[[steps]]\nprompt = "Go"', "[steps.NAME]"),
        ("[steps.one]", "steps.one.prompt is missing"),
        ('[steps.one]\nprompt = " "', "prompt is blank"),
        (ONE + ONE, "not valid TOML"),
        (ONE + "neds = []", 'unknown key steps.one.neds. Did you mean "needs"?'),
        (ONE + 'needs = ["oen"]', 'unknown step "oen". Did you mean "one"?'),
        (ONE + 'role = "explor"', 'Did you mean "explore"?'),
        (ONE + 'model = "opnai/x"', 'Did you mean "openai"?'),
        (ONE + "[inputs.task]", "no prompt uses inputs.task"),
        (ONE + '[steps.two]\nprompt = "{{step.one}}"', 'Did you mean "steps.one"?'),
        (ONE + '[steps.two]\nprompt = "{{one}}"', 'Did you mean "steps.one"?'),
        ('[steps."a b"]\nprompt = "Go"', "Rename it"),
        ('[steps.one]\nprompt = "{{steps.one}}"', "cycle: one → one"),
        (source_of({"a": ["b"], "b": ["c"], "c": ["a"]}), "cycle: a → b → c → a"),
        (source_of({f"s{n}": [] for n in range(101)}), "the limit is 100"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(source, said):
    with pytest.raises(UsageError) as error:
        checked(WorkflowErrand(source, path="flow.toml"), Settings())
    assert said in str(error.value)


def test_code_in_braces_stays_and_values_stay_text():
    code = "{x} {{ user.name }} ${{ inputs.ci }}"
    source = f"[inputs.x]\n[steps.one]\nprompt = '{code} \\{{{{inputs.x}}}} {{{{inputs.x}}}}'"
    step = parse_workflow(source, Path("f")).steps["one"]
    assert step.filled({"inputs.x": r"\1{{inputs.x}}"}) == code + r" {{inputs.x}} \1{{inputs.x}}"


def test_inputs_as_typed_in_the_app():
    source = (
        '[inputs.tone]\ndefault = "dry"\n[inputs.task]\n[steps.a]\nprompt = "{{inputs.task}}{{inputs.tone}}"'
    )
    workflow = parse_workflow(source, Path("f"))
    assert workflow.inputs_in(" don't set x=1 tone='so warm'") == {"task": "don't set x=1", "tone": "so warm"}
    with pytest.raises(UsageError, match='Did you mean "task"'):
        workflow.with_defaults(workflow.inputs_in("tsak=go"))
    with pytest.raises(UsageError, match="over 100,000"):
        workflow.with_defaults({"task": "x" * 100_001})


def test_a_file_from_windows_reads_alike(folders, project):
    source = DIAMOND.replace('"C: alone"', '"""\nC:\nalone\n"""')
    (project / "w.toml").write_bytes(("\ufeff\n" + source + "\n\n").replace("\n", "\r\n").encode())
    errand = errand_of(folders, project, "w.toml", project)
    assert checked(errand, Settings()) == parse_workflow(source, Path("f"))


def test_a_repository_cannot_take_a_known_name(folders, project):
    (folder := project / ".zsx" / "workflows").mkdir(parents=True)
    for name in ("review", "own"):
        (folder / f"{name}.toml").write_text(ONE)
    assert {each.name: each.origin for each in listed(folders, project)} == {
        "feature": "shipped",
        "review": "shipped",
        "own": "repository",
        str(folder / "review.toml"): "repository",
    }
