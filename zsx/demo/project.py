"""The scratch projects. They need nothing but a shell and Python."""

FILES = {
    "api/AGENTS.md": "Run the tests with `./check`. Keep the public API stable.\n",
    "api/auth/__init__.py": "",
    "api/auth/token.py": '''\
"""Access tokens."""

from dataclasses import dataclass


@dataclass
class Token:
    user: str
    expires_at: float


def is_expired(token: Token, now: float) -> bool:
    return now > token.expires_at


def refresh(token: Token, now: float) -> Token:
    return Token(token.user, now + 3600) if is_expired(token, now) else token
''',
    "api/auth/limits.py": '''\
"""Rate limits."""

PER_MINUTE = {"anonymous": 20, "member": 600, "service": 6000}


def allowed(plan: str, used: int) -> bool:
    return used < PER_MINUTE[plan]
''',
    "api/users.txt": "schema 6\n",
    "api/run_tests.py": """\
import sys
from auth.token import Token, refresh

failures = []
if refresh(Token("demo", 100), now=90).expires_at == 100:
    failures.append("test_refresh_near_expiry: token was not renewed")
if open("users.txt").read() != "schema 7\\n":
    failures.append("test_login: fixture has schema 6, expected 7")
print("\\n".join([*failures, f"{2 - len(failures)} passed, {len(failures)} failed"]))
sys.exit(bool(failures))
""",
    "api/check": "#!/bin/sh\nsleep 1\nexec {python} -B run_tests.py\n",
    "api/reset-db": "#!/bin/sh\necho 'schema 7' > users.txt\necho 'Fixtures rebuilt at schema 7.'\n",
    "api/serve": "#!/bin/sh\nexec {python} -B -u server.py\n",
    "api/server.py": """\
import signal
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer


class Greeting(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"Hello from the zsx demo.\\n")


try:
    server = TCPServer(("127.0.0.1", 8137), Greeting)
except OSError:  # taken
    server = TCPServer(("127.0.0.1", 0), Greeting)
print("stand-in server is up")
signal.alarm(3600)
server.serve_forever()
""",
    "web/navbar.css": ".navbar {\n  display: flex;\n  gap: 2rem;\n}\n",
    "web/watch": """\
#!/bin/sh
echo "watching *.css"
for second in $(seq 1 900); do
  sleep 4
  echo "$(date +%T) $(cat ./*.css | wc -l | tr -d ' ') lines, ok"
done
""",
}
