"""What a script can make the model server do."""

import json

from zsx.core.usage import Tokens

USUAL_TOKENS = Tokens(100, 20)


class RawCall:
    """A tool call whose arguments go out as written. The server makes an id unless one is given."""

    def __init__(self, name, raw_arguments, id=None):
        self.name = name
        self.raw_arguments = raw_arguments
        self.id = id


class Call(RawCall):
    def __init__(self, name, /, **arguments):
        super().__init__(name, json.dumps(arguments))


class Say:
    """A streamed reply.

    `tokens=None` reports no usage; left out, a server with a window counts them.
    `stop` is "length", "refusal" or a protocol's own word.
    `hold` is an Event: the stream stays open after the text until it is set or the client leaves.
    `ending` is "finish", "close" (drop the connection instead) or "ping" (only pings, for ever).
    """

    def __init__(
        self, text="", *calls, reasoning="", tokens=USUAL_TOKENS, stop=None, hold=None, ending="finish"
    ):
        assert ending in ("finish", "close", "ping")
        self.text, self.calls = ("", (text, *calls)) if isinstance(text, RawCall) else (text, calls)
        self.reasoning = reasoning
        self.tokens = tokens
        self.stop = stop
        self.hold = hold
        self.ending = ending


class Fail:
    """An HTTP error in the protocol's own form, unless `body` (bytes, text or JSON data) is given."""

    def __init__(self, status, message="", headers=None, body=None):
        self.status = status
        self.message = message
        self.headers = headers or {}
        self.body = body


class Raw:
    """A response body, byte for byte. A list of pieces is sent as one HTTP chunk each."""

    def __init__(self, body, status=200, headers=None):
        self.pieces = [body] if isinstance(body, bytes) else body
        self.status = status
        self.headers = headers or {}
