"""A real sshd on loopback, with keys made here, behind a link that a test can cut or freeze.

ssh and sshd find a user's files by the password database, and not by HOME. So every path is given outright.
"""

import getpass
import os
import select
import shlex
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or "sshd"
_SERVER = """
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
ForceCommand exec env -i {environment} /bin/sh -c "$SSH_ORIGINAL_COMMAND"
SetEnv HOME={home}
"""
_CLIENT = """
Host *
  HostName 127.0.0.1
  Port {port}
  User {user}
  IdentityFile {folder}/user
  IdentitiesOnly yes
  IdentityAgent none
  HostKeyAlias box
  UserKnownHostsFile {folder}/known
  GlobalKnownHostsFile /dev/null
  KexAlgorithms curve25519-sha256
"""


class Sshd:
    """The machine whose home is `home`, with zsx's folders in `home/zsx`. `table` is its [hosts.NAME]."""

    def __init__(self, home):
        self.home, self.is_up = home, True
        self.holds = set()  # "up" or "down": what goes that way is lost
        self._folder = folder = home / ".sshd"
        folder.mkdir(parents=True)
        self._listener, self._links, self._servers = socket.create_server(("127.0.0.1", 0)), [], []
        for name in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-ted25519", "-N", "", "-f", folder / name], check=True)
        (folder / "known").write_text(f"box {(folder / 'host.pub').read_text()}")
        (home / ".profile").write_text(f"PATH={shlex.quote(os.environ['PATH'])}\necho Welcome to the box\n")
        variables = {
            name: os.environ[name] for name in ("PATH", "LANG", "TERM", "TMUX_TMPDIR") if name in os.environ
        }
        variables |= {"HOME": home, "ZSX_HOME": home / "zsx", "SHELL": "/bin/sh"}
        environment = shlex.join(f"{name}={value}" for name, value in variables.items())
        # The forced command starts in the real home, so it leaves that first.
        server = _SERVER.format(
            folder=folder, home=home, environment=f"-C {shlex.quote(str(home))} {environment}"
        )
        (folder / "server").write_text(server)
        port = self._listener.getsockname()[1]
        (folder / "client").write_text(_CLIENT.format(folder=folder, port=port, user=getpass.getuser()))
        self.table = {"ssh_options": ["-F", str(folder / "client")]}
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # sshd will not start as root without it
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for server in self._servers:
            server.wait()

    @property
    def connections(self):
        """How many there have been."""
        return len(self._servers)

    def cut(self):
        """Drop every link, and refuse new ones until `restore`."""
        self.is_up = False
        while self._links:
            with suppress(OSError):
                self._links.pop().shutdown(socket.SHUT_RDWR)

    def restore(self):
        self.is_up, self.holds = True, set()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                if self.is_up:
                    self._links.append(client)
                    threading.Thread(target=self._carry, args=(client,), daemon=True).start()
                else:
                    client.close()

    def _carry(self, client):
        ours, theirs = socket.socketpair()
        with theirs:
            command = [SSHD, "-i", "-f", self._folder / "server", "-E", self._folder / "log"]
            self._servers.append(subprocess.Popen(command, stdin=theirs, stdout=theirs, env={}))
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        ways = {client: (ours, "up"), ours: (client, "down")}
        with client, ours, suppress(OSError):
            while data := (source := select.select(list(ways), [], [])[0][0]).recv(1 << 16):
                if ways[source][1] not in self.holds:
                    ways[source][0].sendall(data)
