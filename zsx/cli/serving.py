"""`zsx serve`."""

import asyncio
import sys
from pathlib import Path

from zsx.cli.output import note, say, say_json
from zsx.config.extras import require_extra
from zsx.config.folders import Folders
from zsx.config.settings import load_settings
from zsx.sessions.inputs import working_folder


def serve(
    listen: str,
    port: int,
    cert: Path | None,
    key: Path | None,
    *,
    read_only: bool,
    renew: bool,
    as_json: bool,
) -> None:
    require_extra("web")
    from zsx.remote.web.address import Address, bind, public_url, tls_context
    from zsx.remote.web.server import WebView
    from zsx.remote.web.tokens import load_secrets

    folders = Folders.from_environment()
    working_folder()
    public = public_url(load_settings(folders.config_file).web.url)  # a repository has no say in it
    tls = tls_context(cert, key)
    with bind(listen, port, has_tls=tls is not None) as listener:
        address = Address(listen, listener.getsockname()[1], tls is not None, public)
        secrets = load_secrets(folders, read_only=read_only, renew=renew)
        link = f"{address.url}#token={secrets.token}"

        def announce() -> None:
            if as_json:
                facts = {"url": address.url, "link": link, "token": secrets.token, "read_only": read_only}
                say_json(facts | {"listen": listen, "port": address.port}, indent=None)
                return
            power = "read every session" if read_only else "run commands as you"
            note(f"Listening on {address.local_url} until Ctrl+C. Whoever has this link can {power}:")
            say(link)

        command = [sys.executable, "-P", "-m", "zsx.cli.page", "read-only" if read_only else "full"]
        asyncio.run(WebView(address, secrets, command).serve(listener, tls, announce))
