"""Scripted members, told apart by their models."""

import json
from threading import Event

from tests.support.model_server import Say

MODELS = ["local/ann", "local/bob", "local/cy"]


def answer(words, reasons="Because."):
    return json.dumps({"reasons": reasons, "answer": words})


def vote_for(words, reasons="Persuaded."):
    """Labels go by who answered first, so it is looked up in what the member was shown."""

    def step(request):
        shown = json.loads(request.first_prompt.split("<answers>")[1].split("</answers>")[0])
        (label,) = (each["label"] for each in shown if each["answer"] == words)
        return json.dumps({"reasons": reasons, "vote": label})

    return step


def held():
    return Say("Hm", hold=Event())


def cast(server, **steps):
    for name, own in steps.items():
        server.script(*own, when=lambda request, name=name: request.model == name)
