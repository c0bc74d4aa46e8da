"""A refusal's reset is found wherever its provider puts it."""

import time
from datetime import UTC, datetime

import pytest

from tests.providers.helpers import ask, failure
from tests.support.model_server import Fail

NOW = datetime(2027, 1, 30, 22, tzinfo=UTC).timestamp()
SOON, LATER = "2027-01-30T22:01:00Z", "2027-01-31T00:00:00Z"
CAP = "You have reached your specified API usage limits. You will regain access on 2027-01-31 at 00:00 UTC."


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)


def anthropic(name, remaining, reset):
    return {f"anthropic-ratelimit-{name}-remaining": remaining, f"anthropic-ratelimit-{name}-reset": reset}


def openai(name, remaining, reset):
    return {f"x-ratelimit-remaining-{name}": remaining, f"x-ratelimit-reset-{name}": reset}


def unified(status):
    return {
        "anthropic-ratelimit-unified-status": status,
        "anthropic-ratelimit-unified-reset": int(NOW) + 7200,
    }


def error(**fields):
    return Fail(429, body={"error": {"message": "Rate limit exceeded", **fields}})


@pytest.mark.parametrize(
    ("refusal", "seconds"),
    [
        (Fail(429, headers=anthropic("requests", 0, SOON) | anthropic("input-tokens", 9, LATER)), 60),
        (Fail(429, headers=anthropic("requests", 0, SOON) | anthropic("input-tokens", 0, LATER)), 7200),
        (Fail(429, headers=anthropic("requests", 0, LATER) | {"retry-after": 5}), 5),
        (Fail(429, headers=unified("rejected")), 7200),
        (Fail(429, headers=unified("allowed")), None),
        (Fail(429, headers=openai("tokens", 0, "6m0s") | openai("requests", 3, "23h1m")), 360),
        (Fail(429, headers=openai("tokens", 0, "12ms")), 1),
        (Fail(429, "Rate limit reached. Please try again in 7m12s.", openai("requests", 0, "23h59m")), 432),
        (Fail(429, headers={"X-RateLimit-Reset": int(NOW + 7200) * 1000}), 7200),
        (Fail(429, headers={"X-RateLimit-Reset": int(NOW - 7200)}), None),
        (error(metadata={"headers": {"X-RateLimit-Reset": str(int(NOW + 7200) * 1000)}}), 7200),
        (error(type="usage_limit_reached", resets_at=int(NOW) + 7200), 7200),
        (error(resets_in_seconds=7140), 7140),
        (error(resets_at={"a": []}, resets_in_seconds="x", metadata={"headers": 3}), None),
        (Fail(429, CAP), 7200),
        (Fail(400, CAP), 7200),
    ],
)
async def test_the_reset_of_a_limit(server, target, refusal, seconds):
    server.script(refusal)
    found = await failure(ask(target))
    assert (found.is_limit, found.retryable, found.retry_after_s) == (True, True, seconds)


@pytest.mark.parametrize("refusal", [(503, "Overloaded"), (429, "insufficient_quota")])
async def test_allowances_say_nothing_of_other_failures(server, target, refusal):
    server.script(Fail(*refusal, openai("tokens", 0, "6m0s")))
    assert (await failure(ask(target))).retry_after_s is None
