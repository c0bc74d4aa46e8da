"""Choosing how hard the model thinks."""


def efforts(server):
    return [request.body.get("reasoning_effort") for request in server.requests]


async def test_a_level_is_chosen_before_the_first_prompt_and_changed_later(start, server):
    server.script("One.", "Two.", "Three.")
    async with start() as ui:
        await ui.send("/effort HIGH")
        await ui.see("mock · high effort")
        await ui.send("first")
        await ui.see("One.", "mock · high effort")
        await ui.send("/effort")
        await ui.see("high (in use)")
        await ui.press("up", "up", "enter")
        await ui.see("mock · low effort")
        await ui.send("second")
        await ui.see("Two.")
        await ui.send("/effort default")
        await ui.lose("low effort")
        await ui.send("third")
        await ui.see("Three.")
        await ui.send("/effort hihg")
        await ui.see('There is no effort "hihg"')
    assert efforts(server) == ["high", "low", None]
