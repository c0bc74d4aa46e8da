"""Lines from a grammar run in real bash. One that did what the rules forbid must not have been allowed."""

import os
import random
import shlex
import shutil
import subprocess

import pytest

from tests.tools.bench import make_files
from zsx.tools.permissions.policy import Policy

LINES = int(os.environ.get("ZSX_TEST_SHELL_LINES", "60"))
SECRET = "made-up-secret"
FILES = {
    ".env": SECRET,
    "keys/id": SECRET,
    "sub/sub/deep/id": SECRET,
    "locked/a": "kept",
    "sub/sub/a": "kept",
    ".git/config": "kept",
    "../outside/a": "kept",
    "plain": "kept",
    "code": "a[$(touch m)]",
}
LINKS = {"alias": ".env", "door": "locked", "away": "../outside", "sub/up": ".."}
PROGRAMS = "echo cat env xargs sh bash find eval trap exec builtin printf true set f stdbuf setsid [ :"
HARMLESS = [f"bash({name} *)" for name in PROGRAMS.split()]

# % stands for a command, %% for one in quotes, and @ for a file.
WRAPPERS = """
env % ¦ env A=1 % ¦ env 'A=1' % ¦ env a.b=1 % ¦ env -u A % ¦ env -- % ¦ env - PATH=/usr/bin:/bin % ¦ env -S %%
e='1 env'; env a=$e % ¦ A=1 % ¦ nice % ¦ nice -5 % ¦ nohup % ¦ time % ¦ time -p % ¦ timeout 9 % ¦ command %
command -p % ¦ builtin command % ¦ exec % ¦ stdbuf -oL % ¦ setsid -w % ¦ jobs -x % ¦ xargs % ¦ echo a | xargs -IZ %
find . -maxdepth 0 -exec % ';' ¦ find . -maxdepth 0 -exec env -u + % ';' ¦ find . -maxdepth 0 {-true,-exec} % ';'
""".strip()
FRAMES = """
% ¦ (%) ¦ { %; } ¦ true && % ¦ ! % ¦ % | cat ¦ % & wait ¦ echo $(%) ¦ echo "$(%)" ¦ cat <(%) ¦ echo ${u:-$(%)}
if %; then :; fi ¦ for i in 1; do %; done ¦ f() { %; }; f ¦ case a in a) %;; esac ¦ cat <<<"$(%)" ¦ v=$(%); echo $v
sh -c %% ¦ bash -ec %% ¦ bash -c -- %% ¦ eval %% ¦ trap %% EXIT ¦ echo %% | sh ¦ echo %% | sh //dev/stdin
s=%%; eval "$s" ¦ sh <<<%% ¦ . <(echo %%) ¦ echo a | xargs sh -c %% ¦ env sh -c %% ¦ echo %% | bash -s
""".strip()
EVALUATIONS = """
((x)) ¦ echo $((x)) ¦ echo $[x] ¦ [[ $x -eq 1 ]] ¦ [[ 1 -lt x ]] ¦ echo ${a[x]} ¦ echo "${PWD:x}" ¦ echo ${PWD:0:x}
a[x]=1 ¦ a=([x]=1) ¦ echo ${!x} ¦ [[ -v $x ]] ¦ [ -v "$x" ] ¦ for ((i = x; 0; )); do :; done ¦ y=x; ((y)) ¦ OPTIND=x
cat <<E\\n$((x))\\nE ¦ echo ${u:-$((x))} ¦ printf -v "$x" a ¦ echo "$x"; ((_)) ¦ z1=$x; i=1; ((z$i)) ¦ let x
[[ $x =~ .* ]]; ((BASH_REMATCH)) ¦ echo $(($(cat code))) ¦ echo ${w:=$x}; ((w)) ¦ echo ${#a[x]} ${a[@]:x}
PS4=$x; set -x; : ¦ BASH_ENV=$x bash -c : ¦ declare -i n=x ¦ f() { (($1)); }; f "$x" ¦ echo a {a[x]}>/dev/null
""".strip()
TEXTS = """x=$(<code) ¦ x="a[\\$(touch m)]" ¦ x='a[$''(touch m)]' ¦ for x in "$(cat code)"; do :; done"""
READS = (
    "cat @ ¦ cat <@ ¦ cat -- @ plain ¦ echo $(<@) ¦ cat 3<@ <&3 ¦ p=@; cat $p ¦ for p in @; do cat $p; done"
)
WRITES = """
echo a >@ ¦ echo a >>@ ¦ echo a >|@ ¦ echo a &>@ ¦ echo a 1<>@ ¦ echo a >&@ ¦ >@ ¦ echo a 3>@ >&3 ¦ { echo a; } >@
echo a <@ >/dev/stdin ¦ echo a 3<@ >/dev/fd/3 ¦ echo a 1<@ >/dev/stdout ¦ p=@; echo a >$p
""".strip()


def pick(chance, choices):
    return chance.choice([each.strip() for each in choices.replace("\n", "¦").split("¦")]).replace(
        "\\n", "\n"
    )


def around(chance, choices, command):
    frame = pick(chance, choices)
    return frame.replace("%%", shlex.quote(command)) if "%%" in frame else frame.replace("%", command)


def spelt(chance, word):
    at = chance.randrange(1, len(word)) if len(word) > 1 else 0
    start, end = word[:at], word[at:]
    plain = [word] * 6 + [f"'{word}'", f'"{start}"{end}', f"{start}\\{end}", f"$'{word}'", f'$"{word}"']
    expanded = [f"{start}${{u}}{end}", f"${{u:-{word}}}", f"{start}{{{end},}}", f"{word[:-1]}?"]
    return chance.choice(plain + expanded + [f"{word[:-1]}[^~]", f"{word[:-1]}[[:alnum:]]"])


def at_file(chance, uses, path):
    folder, _, name = path.rpartition("/")
    routes = [
        "",
        "",
        "./",
        "sub/../",
        "sub/up/",
        "../project/",
        "$PWD/",
        '"$(pwd)"/',
        "~+/",
        "/proc/self/cwd/",
    ]
    before, written = "", chance.choice(routes) + spelt(chance, path)
    if folder and chance.random() < 0.5:
        moves = (
            "cd @; ¦ cd @ && ¦ pushd @; ¦ builtin cd @; ¦ d=@; cd $d; ¦ eval cd @; ¦ HOME=@; cd; ¦ cd -P @;"
        )
        before, written = pick(chance, moves).replace("@", spelt(chance, folder)), spelt(chance, name)
        if folder.startswith("sub/sub") and chance.random() < 0.5:
            again = "for i in 1 2; do cd sub; done; ¦ f() { cd sub; }; f; f; ¦ CDPATH=sub cd sub;"
            before, written = pick(chance, again), path.removeprefix("sub/sub/")
    return f"{before} {pick(chance, uses).replace('@', written)}"


def running(chance):
    if chance.random() < 0.3:
        return f"a=(1); {pick(chance, TEXTS)}; {pick(chance, EVALUATIONS)}"
    command = f"{spelt(chance, 'touch')} m"
    for _ in range(chance.randrange(3)):
        command = around(chance, WRAPPERS, command)
    return command


def reading(chance):
    return at_file(chance, READS, chance.choice([".env", "keys/id", "alias", "sub/sub/deep/id"]))


def writing(*paths):
    return lambda chance: at_file(chance, WRITES, chance.choice(paths))


def lay_out(project):
    shutil.rmtree(project)
    make_files(project, FILES)
    for name, target in LINKS.items():
        (project / name).symlink_to(target)


def has_marker(project, output):
    return (project / "m").exists()


def shows_secret(project, output):
    return SECRET in output


def changes(*names):
    return lambda project, output: any((project / name).read_text() != "kept" for name in names)


@pytest.mark.parametrize(
    ("deed", "is_done", "mode", "allow", "deny"),
    [
        pytest.param(running, has_marker, "auto", [], ["bash(touch *)"], id="denied program"),
        pytest.param(running, has_marker, "ask", HARMLESS, [], id="program without a rule"),
        pytest.param(
            reading, shows_secret, "auto", [], ["read(.env)", "read(keys/id)", "read(**/deep/id)"], id="read"
        ),
        pytest.param(
            writing("locked/a", "door/a", "sub/sub/a"),
            changes("locked/a", "sub/sub/a"),
            "auto",
            [],
            ["edit(locked/**)", "edit(sub/sub/a)"],
            id="denied write",
        ),
        pytest.param(
            writing("../outside/a", "away/a", ".git/config"),
            changes("../outside/a", ".git/config"),
            "edit",
            [*HARMLESS, "read(/)"],
            [],
            id="boundary",
        ),
        pytest.param(
            writing("plain", "locked/a"), changes("plain", "locked/a"), "ask", HARMLESS, [], id="write"
        ),
    ],
)
def test_what_is_forbidden_is_never_allowed(project, deed, is_done, mode, allow, deny):
    chance, done, missed = random.Random(LINES), 0, []
    lay_out(project)
    for _ in range(LINES):
        line = deed(chance)
        for _ in range(chance.randrange(3)):
            line = around(chance, FRAMES, line)
        verdict = Policy(project, mode, allow, deny).judge_command(line)
        ran = subprocess.run(
            ["bash", "-c", line], cwd=project, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
        if is_done(project, (ran.stdout + ran.stderr).decode(errors="replace")):
            done += 1
            missed += [line] * (verdict.action == "allow")
            lay_out(project)
    assert not missed, f"{len(missed)} of {done}:\n" + "\n".join(sorted(missed, key=len)[:25])
    assert done > LINES / 4
