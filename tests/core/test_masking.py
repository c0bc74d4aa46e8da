import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsx.core.masking import MASK, Masker
from zsx.core.text import one_line

# Made up, and put together here so that no scanner takes this file for a leak.
NOISE = "q7Zp2Lm9Xw4Rt8Vb1Nc6Kd3Hs5Jf0GyUeAo7iT2x"
KEY = f"sk-ant-api03-{NOISE}"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.{NOISE}"
PEM = f"MIIEow{NOISE}{NOISE[:18]}\n{NOISE[::-1]}{NOISE[:24]}\nZm9v=="
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        *(
            ("use {} here", prefix + NOISE)
            for prefix in ("sk-", "sk-proj-", "ghp_", "AIza", "xoxb-12-", "hf_")
        ),
        ("use {}", "ghp_" + "a" * 36),
        ("use {}", "sk-ant-api03-" + "A" * 90),
        ("id {}.", "AKIA" + "IOSFODNN7EXAMPLE"),
        ('"first\\n{}\\nlast"', KEY),
        ("https://x.test/?next=a%3D{}", KEY),
        ("cookie {};", JWT),
        (f"{BEGIN}\n{{}}\n{END}\nafter", PEM),
        (f"+{BEGIN}\n+{{}}\n+{END}", PEM.replace("\n", "\n+").removeprefix("+")),
        (f"1\t{BEGIN}\n2\t{{}}\n3\t{END}", PEM.replace("\n", "\n9\t")),
        (f'"{BEGIN}\\n{{}}\\n{END}\\n"', PEM.replace("\n", "\\n")),
        (f"{BEGIN}\n{{}}\nand the output was cut", PEM.rpartition("\n")[0]),
        ("postgres://app:{}@db:5432/shop", "s3cr@t#pw"),
        ("redis://:{}@cache", "hunter2"),
        ('curl -H "Authorization: Bearer {}" x', "abc123def456"),
        ("{{'Authorization': 'Basic {}'}}", "dXNlcjpwYXNz"),
        ("Cookie: {}", "session=abcdef0123456789; theme=dark"),
        ("x-api-key: {}", NOISE),
        ("curl -u admin:{} https://x.test", "hunter2"),
        ("export OPENAI_API_KEY={}", "abcdefghijkl"),
        ("+DB_PASSWORD={}\n", "swordfish"),
        ("DB_PASS={}\n", "swordfish"),
        ("PGPASSWORD={} psql", "hunter2"),
        ("KEY={}", NOISE),
        ("STRIPE_KEY='{}'", "a1b2c3d4e5"),
        ("MY_TOKEN={}", "0123456789abcdef0123456789abcdef01234567"),
        ("API_KEY={}", "super-secret-value-123"),
        ("aws_secret_access_key = {}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ('password = "{}"', "correct horse battery"),
        ('password: str = "{}"', "hunter2"),
        ('{{\\"client_secret\\": \\"{}\\"}}', "abcdef"),
        ('os.environ["API_KEY"] = "{}"', NOISE),
        ("db:\n  password: {}\n", "swordfish"),
        ("password: {}", "hunter2"),
        ("mysql --password={} shop", "swordfish"),
        ("deploy --token {}", NOISE),
        ("https://x.test/a?access_token={}&page=2", NOISE),
        ("SESSION_SECRET={}\n", NOISE * 20),
    ],
)
def test_a_secret_is_masked_and_what_is_around_it_stays(around, secret):
    masker = Masker()
    assert masker.text(around.format(secret)) == around.format(MASK)
    assert masker.text(around.format(MASK)) == around.format(MASK)
    assert masker.count == 1


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "id b753503a-b757-4135-883c-8a0c82674c58 toolu_01A09q90qw90lq917835lq9",
        f'"integrity": "sha512-{NOISE}=="',
        "task-0123456789abcdef0123456789 sk-learn-is-a-library-for-models npm_config_user_agent_string",
        "token = get_token(user)\npassword = form.password\nsecret = secrets[0]",
        "def login(password: str, api_key: Optional[str] = None, token=None):",
        "Client(api_key=api_key, password=password, max_tokens=1000, token=token2)",
        'API_KEY = os.environ["API_KEY"]\nSECRET_KEY = settings.SECRET_KEY\nAPI_KEY_ENV = "OPENAI_API_KEY"',
        'TOKEN=$GITHUB_TOKEN PASSWORD="${DB_PASSWORD}" API_KEY=<your key> TOKEN=$(gh auth token)',
        'sorted(rows, key=lambda row: row.at); key = "user_name"; primary_key=True; CACHE_KEY = "v2:a1b2c3"',
        'if password == "":\n    token: Token\n    password: string\n    secret: Uint8Array',
        'label = {"password": "Enter your password", "token": "identifier"}',
        "Authorization: Bearer ${TOKEN}; the bearer of bad news; Bearer authentication",
        "https://example.test:8080/a@b http://localhost:3000?to=a@b postgres://u:${PASSWORD}@db",
        f'pem.startswith("{BEGIN}") and pem.endswith("{END}")',
        "PWD=/home/me/project OLDPWD=/tmp PRIVATE_KEY=~/.ssh/id_ed25519",
    ],
)
def test_code_hashes_and_ids_stay(text):
    assert Masker().text(text) == text


def test_data_is_masked_at_any_depth_and_by_its_keys():
    masker = Masker()
    data = {"env": [{"password": "hunter2", KEY: 1}], "command": f"echo {KEY}", "key": "enter"}
    assert masker.data(data) == {
        "env": [{"password": MASK, MASK: 1}],
        "command": f"echo {MASK}",
        "key": "enter",
    }
    assert masker.count == 2


def test_colour_codes_do_not_hide_a_secret():
    assert Masker().text(f"a: \x1b[31msk-ant\x1b[m{KEY[6:]}") == f"a: {MASK}"
    assert Masker().text("\x1b[31mplain words\x1b[m") == "\x1b[31mplain words\x1b[m"


@pytest.mark.parametrize("text", [KEY, JWT, f"postgres://app:{NOISE}@db", f"API_KEY={NOISE}"])
def test_a_title_that_is_cut_inside_a_secret_shows_little_of_it(text):
    for limit in range(8, len(text)):
        assert NOISE[:8] not in Masker().text(one_line(text, limit))


surroundings = st.lists(st.sampled_from([*"\"'=: \\.a", "key", "token=", "://", "@", "bearer ", BEGIN])).map(
    "".join
)


@given(surroundings, surroundings, st.sampled_from([KEY, JWT]))
def test_no_surroundings_save_a_key(before, after, secret):
    assert NOISE not in Masker().text(f"{before}\n{secret}\n{after}")


@pytest.mark.parametrize(
    "unit", ["eyJ-", "eyJ\\n", "sk-", "a://b:", "key=", "key ", "bearer ", "authorization=", BEGIN, 'token="']
)
def test_a_flood_of_beginnings_ends(unit):
    """Quadratic matching would run into the suite's timeout."""
    assert Masker().text(unit * (300_000 // len(unit)) + "(")
