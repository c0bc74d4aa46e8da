import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tools.bench import make_files
from zsx.core.tools import ToolError
from zsx.tools.permissions.policy import Policy

# Each of these makes the file m.
SEEN = [
    "echo a && touch m",
    "echo a; touch m",
    "echo a\ntouch m",
    "echo a\n\\touch m",
    "echo a | touch m",
    "echo a & touch m",
    "echo $(touch m)",
    'echo "a $(echo "$(touch m)")"',
    "echo `touch m`",
    "echo `echo a` `touch m`",
    "echo `echo \\`touch m\\``",
    "echo ${x:-`touch m`}",
    "x=a; echo ${x#$(touch m)}",
    "echo \"${x:-'$(touch m)'}\"",
    "echo $((1 + $(touch m; echo 1)))",
    "cat <(touch m)",
    "echo a > >(touch m)",
    "(touch m)",
    "{ touch m; }",
    "! touch m",
    "f() { touch m; }; f",
    "for i in 1; do touch m; done",
    "if echo; then touch m; fi",
    "case a in a) touch m;; esac",
    "[[ -n $(touch m) ]]",
    "[ a = b ] || touch m ]",
    "cat <<E\n$(touch m)\nE",
    "cat <<E\n`touch m`\nE",
    "cat <<-E\n\t$(touch m)\n\tE",
    "cat <<'E' && touch m\na\nE",
    "cat <<< $(touch m)",
    '"touch" m',
    "\\touch m",
    "t'ou'c\\h m",
    "to\\\nuch m",
    "/usr/bin/touch m",
    "A=1 touch m",
    "a=$(touch m)",
    "export A=$(touch m)",
    ">/dev/null touch m",
    "env -u B A=1 touch m",
    "env >/dev/null touch m",
    "echo m | xargs -n 1 touch",
    "echo m | xargs -I{} touch {}",
    "nohup nice -n 1 touch m",
    "time touch m",
    "command touch m",
    "exec touch m",
    "eval 'echo; touch m'",
    "trap 'touch m' EXIT",
    "sh -c 'touch m'",
    "bash -eo pipefail -c \"sh -c 'touch m'\"",
    "find . -maxdepth 0 -exec echo {} \\; -exec touch m \\;",
    "echo a\\ #; touch m",
    "echo a\r#; touch m",
]
HIDDEN = [
    "x=touch; $x m",
    "$(echo touch) m",
    "$'\\x74ouch' m",
    "{touch,m}",
    "/usr/bin/touc? m",
    "echo touch m | sh",
    "sh <<E\ntouch m\nE",
    "echo touch m | . /dev/stdin",
    'x="touch m"; eval "$x"',
    'x="touch m"; sh -c "$x"',
    "env -S 'touch m'",
    "echo touch m | xargs env",
    "echo touch m | xargs -I{} sh -c {}",
    "time { touch m; }",
    "echo a\n\\\ntouch m",
    'echo "$\\\n(touch m)"',
    "x='a[$(touch m)]'; echo $((x))",
    "touch m\n(",
    "echo ${x:-$((touch m) )}",
    "[[]>m ]]",
    "echo ==>m ]",
    "echo ${x/{ }>m }",
    "echo <<<$\ntouch m\n ",
    "echo a$${x:-;touch m;echo }",
    "echo $(('$(touch m)'))",
]
HARMLESS = [f"bash({name} *)" for name in ("echo", "cat", "env", "xargs", "sh", "bash", "find", "eval", "[")]


def judge(project, command, mode="ask", allow=(), deny=()):
    return Policy(project, mode, allow, deny).judge_command(command)


def makes_marker(project, command):
    (project / "m").unlink(missing_ok=True)
    subprocess.run(["bash", "-c", command], cwd=project, stdin=subprocess.DEVNULL, capture_output=True)
    return (project / "m").exists()


@pytest.mark.prevents("bypassed rule")
@pytest.mark.parametrize("command", SEEN + HIDDEN)
async def test_a_denied_program_never_runs_unasked(bench, project, command):
    prepared = bench.prepare("bash", allow=["bash(echo *)"], deny=["bash(touch *)"], command=command)
    if command in SEEN:
        with pytest.raises(ToolError, match=r"bash\(touch \*\) denies"):
            await bench.approve(prepared)
    assert prepared.verdict.action != "allow" and not prepared.verdict.always
    assert judge(project, command, allow=HARMLESS).action == "ask"
    assert not (project / "m").exists()
    assert makes_marker(project, command)


@pytest.mark.parametrize(
    "command",
    [
        "sudo -u me touch m",
        "sudo 'A=1' touch m",
        "timeout -s KILL 5 touch m",
        "gtimeout 5 touch m",
        "git -C . push",
        "git >/dev/null push x",
        "uv run --with a touch m",
        "strace -f -o out sh -c 'touch m'",
        "chrt -b 0 touch m",
    ],
)
def test_denials_see_past_options(project, command):
    assert judge(project, command, "auto", deny=["bash(touch *)", "bash(git push *)"]).action == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "pytest -q 'a b' 2>&1 | cat",
        "pytest >/dev/null 2>&-",
        "timeout 60 pytest",
        "cd sub && pytest \\\n  -q",
        "echo touch m # ; touch m",
        "echo '$(touch m)' \"\\$(touch m)\" \\`touch m\\`",
        "echo \"$(cat <<'E'\nDon't `touch` (it) é\\\nx\nE\n)\"",
        "cat <<\\E\n$(touch m)\nE",
        "cat <<E\n$HOME $(echo a)\nE",
        'for f in *.py; do [ -f "$f" ] && cat "$f"; done',
        "cat < a",
        'echo "=== $a $b ===" === "$$" $?; [[ $a == b* ]] && [ "$a" == b ]',
        "echo 日本語 a\\ b ${x:-y} $((1 + 2))",
        "find . -name '*.py' -exec cat {} +",
        "command -v touch",
        'n=0; for f in *.py; do n=$((n + 1)); cat "$f" "$PWD/$f"; done; echo "$n of ${#f}" $((RANDOM % $n))',
        'a=(x y); for ((i = 0; i < ${#a[@]}; i++)); do echo "${a[i]}" "${a[@]}" ${PWD:0:2}; done',
        "for i in {1..3}; do [[ $i -gt 1 && $? -eq 0 ]] && echo ${u:-x} ${u##*/}; done",
        'cd sub; for f in */*/*.py; do [ "$(cat "$f")" -gt 1 ]; done',
        "echo '${a[$x]}' '$((x))' \"\\$((X))\" >/dev/stderr",
        "uv run --with a pytest -k script $x",
    ],
)
def test_everyday_lines_are_allowed(project, command):
    verdict = judge(
        project,
        command,
        allow=[*HARMLESS, "bash(pytest *)", "bash(uv run *)"],
        deny=["bash(touch *)", "read(.env)"],
    )
    assert verdict.action == "allow", verdict.reason


@pytest.mark.parametrize(
    "command",
    [
        "pytest-x",
        "./pytest",
        "PATH=. pytest",
        "PATH=.; pytest",
        "for PATH in .; do pytest; done",
        "sudo pytest",
        "cd .. && pytest",
        "time -o m pytest",
        "((PATH = 1)); pytest",
        "pytest ${CDPATH:=..}",
        "uv run pytest",
    ],
)
def test_a_grant_covers_only_what_it_says(project, command):
    assert judge(project, command, allow=["bash(pytest *)"]).action == "ask"


@pytest.mark.parametrize(
    ("command", "deny", "expected"),
    [
        ("$x m", [], "allow"),
        ("echo (", [], "allow"),
        ("echo (", ["edit(a)"], "ask"),
        ("git $x", ["bash(git push *)"], "ask"),
        ("echo push | xargs git", ["bash(git push *)"], "ask"),
        ("git log $x", ["bash(git push *)"], "allow"),
        ("echo > $x", ["bash(rm *)"], "allow"),
        ("echo > $x", ["edit(a)"], "ask"),
        ("cd $x; echo > b", ["edit(a)"], "ask"),
        ("$x", ["bash"], "deny"),
        ("echo 'cat a' | sh", ["read(a)"], "ask"),
        ('cat "$folder/a"', ["read(a)"], "ask"),
        ('cat "$u$(pwd)"/d/a', ["read(d/a)"], "ask"),
        ("echo a {a[${u}x]}>/dev/null", ["bash(rm *)"], "ask"),
        ("grep -fa b", ["read(a)"], "deny"),
        ("shopt -s dotglob; cat *", ["read(.env)"], "ask"),
        ("ln -s locked l; echo > l/a", ["edit(locked/a)"], "ask"),
        ("echo | tee -a b a", ["edit(a)"], "deny"),
        ("sed -i s/x/y/ a", ["edit(a)"], "deny"),
        ("sed s/x/y/ a; cp a b", ["edit(a)"], "allow"),
        ("cp b a", ["edit(a)"], "deny"),
        pytest.param("cat " + "{a,b}" * 800, ["read(c)"], "allow", id="braces"),
        pytest.param("a=$a$a$a$a; " * 300 + "cat $a", ["read(c)"], "ask", id="variables"),
        pytest.param("echo " + "$(" * 3000 + ")" * 3000, ["bash(rm *)"], "ask", id="deep"),
        pytest.param("(" * 90_000, ["bash(rm *)"], "ask", id="brackets"),
        pytest.param("a|" * 1001 + "a", ["bash(rm *)"], "ask", id="pipes"),
        pytest.param("cat <<'E'\n" + "a line of text\n" * 6000 + "E", ["bash(rm *)"], "allow", id="document"),
        pytest.param("eval " * 3000, ["bash(rm *)"], "ask", id="evals"),
    ],
)
def test_auto_mode_asks_only_where_a_denial_could_apply(project, command, deny, expected):
    assert judge(project, command, "auto", deny=deny).action == expected


@pytest.mark.parametrize(
    ("command", "ask_edit_auto"),
    [
        ("echo a > out", "ask allow allow"),
        ("echo a >& out", "ask allow allow"),
        ("[ a > out ]", "ask allow allow"),
        ("echo a >> ../out", "ask ask allow"),
        ('echo a > "$HOME/out"', "ask ask allow"),
        ("echo a > .git/config", "ask ask allow"),
        ("cd .git && echo a > config", "ask ask allow"),
        ("cat < ../in", "ask ask allow"),
        ("echo a &> locked/a", "deny deny deny"),
        ("cd locked; { echo a; } > a", "deny deny deny"),
        ("sh -c 'echo a > locked/a'", "deny deny deny"),
        ("cat <<E > locked/a\nx\nE", "deny deny deny"),
    ],
)
def test_redirections_are_judged_as_files(project, command, ask_edit_auto):
    modes = ("ask", "edit", "auto")
    found = [judge(project, command, mode, HARMLESS, ["edit(locked/**)"]).action for mode in modes]
    assert found == ask_edit_auto.split()


@pytest.mark.parametrize(
    "command",
    [
        "cat .env",
        "cat < .env",
        "echo $(<.env)",
        "cat './.e'nv",
        "cat .en*",
        "cat .en[^]~]",
        "cat alias",
        "cd keys && cat id",
        "cat $HOME/.ssh/id",
        "tool --file=.env",
        "git show HEAD:.env",
        "for f in .env; do cat $f; done",
        "f=.env; cat $f",
    ],
)
def test_naming_a_hidden_file_is_denied(project, command):
    make_files(project, {".env": "secret", "keys/id": "secret"})
    (project / "alias").symlink_to(".env")
    assert (
        judge(project, command, "auto", deny=["read(.env)", "read(keys/id)", "read(~/.ssh)"]).action == "deny"
    )


@pytest.mark.parametrize(
    ("command", "always"),
    [
        ("git status -s && git status", ["bash(git status *)"]),
        ("npm run test -- -u | tail", ["bash(npm run test *)", "bash(tail *)"]),
        ("git push origin", ["bash(git push origin)"]),
        ("rm -r *.o", ["bash(rm -r \\*.o)"]),
        ('python -c "print(1)"', ["bash(python -c 'print(1)')"]),
        ("sudo ls", ["bash(sudo ls)"]),
        ("ls | xargs rm", ["bash(ls *)", "bash(xargs rm)"]),
        ("echo a > out", ["bash(echo *)", "edit(./out)"]),
        ("rm $x", []),
        ("psql <<E\nselect 1\nE", []),
        ("echo 1 | python3 -", []),
        ("ls; $x", []),
    ],
)
def test_what_always_offers(project, command, always):
    assert list(judge(project, command).always) == always


def test_a_literal_star_stays_literal(project):
    always = judge(project, "rm '*' '[ab]'").always
    others = ["rm '*' '[ab]'", 'rm "*" \\[ab\\]', "rm * [ab]", "rm 'x' '[ab]'", "rm '*' a"]
    assert [judge(project, other, allow=always).action for other in others] == ["allow"] * 2 + ["ask"] * 3


_PROGRAMS = [
    "git status",
    "rm",
    "sudo rm",
    "timeout 1 ls",
    "A=1 make",
    "sh -c",
    "xargs rm",
    "cd",
    "eval",
    "env",
]
_ARGUMENTS = [
    "a",
    "*",
    "'*'",
    "[a]",
    "\\*",
    "'\\'",
    "'a )'",
    '"a\nb"',
    "$x",
    "$(ls)",
    "> f",
    "~/a",
    "a\\ ",
    "''",
]
_COMMANDS = st.tuples(st.sampled_from(_PROGRAMS), st.lists(st.sampled_from(_ARGUMENTS), max_size=3)).map(
    lambda parts: " ".join([parts[0], *parts[1]])
)


@settings(max_examples=400)
@given(st.lists(_COMMANDS, min_size=1, max_size=3), st.sampled_from([" && ", " | ", "\n"]))
def test_always_allows_the_same_line_and_no_stranger(project, commands, joint):
    line = joint.join(commands)
    if always := judge(project, line).always:
        assert judge(project, line, allow=always).action == "allow"
        assert judge(project, "rm -rf stranger", allow=always).action == "ask"


_FRAGMENTS = [
    *["touch m", "$(touch m)", "`touch m`", ">m", "echo ", " ", "\n", ";", "'", '"', "\\", "#", "\\\n", "a"],
    *["${x:-", "}", "$(", ")", "(", "`", "<<E\n", "<<'E'\n", "\nE\n", "$", "|", "$'", "\t", "[", "]", "="],
]


@pytest.mark.prevents("bypassed rule")
@settings(max_examples=500)
@given(st.lists(st.sampled_from(_FRAGMENTS), min_size=1, max_size=8).map("".join))
def test_no_allowed_line_makes_the_marker_in_real_bash(project, tail):
    if judge(project, f"echo {tail}", allow=["bash(echo *)"]).action == "allow":
        assert not makes_marker(project, f"echo {tail}")
