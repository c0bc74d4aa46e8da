"""Where the server listens, and by which names and from which pages it may be reached."""

import errno
import socket
import ssl
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from yarl import URL

from zsx.core.errors import UsageError, ZsxError
from zsx.core.text import one_line


@dataclass(frozen=True)
class Address:
    listen: str
    port: int
    has_tls: bool
    public: URL | None  # web.url

    @property
    def local_url(self) -> str:
        is_any = (number := _as_number(self.listen)) and number.is_unspecified
        host = socket.gethostname() if is_any else self.listen
        return str(URL.build(scheme=self._scheme, host=host, port=self.port, path="/"))

    @property
    def url(self) -> str:
        return f"{str(self.public).rstrip('/')}/" if self.public else self.local_url

    def knows_host(self, header: str) -> bool:
        """On any port, as ssh may forward another. A name of a stranger's could be pointed at this machine."""
        name = (url := _parsed(f"//{header}")) and url.host
        return bool(name and (self._is_direct(name) or (self.public and name == self.public.host)))

    def knows_origin(self, origin: str, host: str) -> bool:
        """Its port counts: a page of another server on this machine is a stranger's."""
        if (url := _parsed(origin)) is None or not url.host:
            return False
        if self.public and _site(url) == _site(self.public):
            return True
        asked = _parsed(f"{self._scheme}://{host}")
        return asked is not None and _site(url) == _site(asked) and self._is_direct(url.host)

    @property
    def _scheme(self) -> str:
        return "https" if self.has_tls else "http"

    def _is_direct(self, name: str) -> bool:
        own = (self.listen.lower(), socket.gethostname().lower())
        return _is_loopback(name) or (self.has_tls and (name in own or _as_number(name) is not None))


def public_url(text: str | None) -> URL | None:
    if text is None:
        return None
    if (url := _parsed(text)) is None or not (url.scheme == "https" or _is_loopback(url.host or "")):
        raise UsageError(f"web.url is {text}, but the web view gives a shell. Name an https:// address.")
    return url


def tls_context(cert: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if cert is None and key is None:
        return None
    if cert is None or key is None:
        raise UsageError("TLS needs both --cert FILE and --key FILE.")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise UsageError(
            f"{cert} and {key} are not a certificate and its key. Give PEM files, the key with no passphrase."
        ) from None
    except OSError as error:
        raise UsageError(f"Cannot read {cert} or {key}: {error.strerror}. Check both paths.") from None
    return context


def bind(listen: str, port: int, *, has_tls: bool) -> socket.socket:
    if not (has_tls or _is_loopback(listen)):
        raise UsageError(
            f'The web view gives a shell, so it listens on "{one_line(listen, 60)}" only with TLS.'
            " Add --cert and --key, or leave --listen out and forward the port with `ssh -L`."
        )
    try:
        family = socket.AF_INET6 if ":" in listen else socket.AF_INET
        return socket.create_server((listen, port), family=family)
    except (OSError, TypeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise ZsxError(f"Port {port} is in use. Stop what has it, or give another with --port.") from None
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise ZsxError(
            f'Cannot listen on port {port} of "{one_line(listen, 60)}": {reason}. Check --listen and --port.'
        ) from None


def _parsed(text: str) -> URL | None:
    try:
        url = URL(text)
        _site(url)  # the parts are checked when they are first read
    except ValueError:
        return None
    return None if "@" in text else url


def _site(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.host, url.port


def _as_number(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    return name == "localhost" or bool((number := _as_number(name)) and number.is_loopback)
