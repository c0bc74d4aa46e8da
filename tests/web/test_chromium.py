import time

import pytest

from tests.support.model_server import Call
from tests.support.rig import is_gone, until
from tests.web.pages import Screen, apps_of

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def phone(need):
    from playwright.sync_api import sync_playwright

    program = need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-3d-apis"])
        yield browser.new_context(**PHONE, permissions=["clipboard-read", "clipboard-write"]).new_page()
        browser.close()


def test_a_phone_opens_the_link_prompts_approves_and_comes_back(rig, serve, phone):
    rig.script(Call("bash", command="touch approved"), "It is *there* now.")
    server, served = serve()
    addresses, complaints, screens = [], [], [Screen(80, 60)]

    def follow(socket):
        addresses.append(socket.url.replace("ws", "http", 1))
        screens.append(screen := Screen(80, 60))
        socket.on("framereceived", lambda data: screen.feed(data) if isinstance(data, bytes) else None)

    def wait(condition):
        deadline = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline, screens[-1].text
            phone.wait_for_timeout(30)

    def see(text):
        wait(lambda: text in screens[-1].text)

    phone.on("request", lambda request: addresses.append(request.url))
    phone.on("websocket", follow)
    phone.on("pageerror", complaints.append)
    phone.on("console", lambda message: "Security Policy" in message.text and complaints.append(message.text))

    phone.goto(f"{served['url']}#token=wrong")
    phone.get_by_text("That is not this server's token.").wait_for()
    phone.goto(served["link"])
    see("What should the agent do?")
    assert (phone.url, phone.evaluate("document.cookie")) == (served["url"], "")
    assert phone.evaluate("line.size.width") >= 45
    see("use a shell")  # the welcome's longest line is whole
    phone.keyboard.type("Touch it\n")
    see("1 needs you")
    phone.keyboard.press("Alt+t")
    phone.get_by_role("button", name="Allow").tap()
    see("It is there now.")
    assert (rig.project / "approved").exists()
    phone.keyboard.press("Control+y")
    wait(lambda: phone.evaluate("navigator.clipboard.readText()") == "It is *there* now.")

    link, (first,) = f"{served['url']}?session={rig.adopt()}", apps_of(server)
    assert phone.url == link
    phone.route(
        "https://chat.test/", lambda it: it.fulfill(content_type="text/html", body=f"<a href={link}>Go</a>")
    )
    phone.goto("https://chat.test/")
    wait(lambda: is_gone(first.pid))
    phone.get_by_text("Go").click()
    wait(lambda: len(screens) == 3)
    see("It is there now.")

    (second,) = apps_of(server)
    server.terminate()
    assert server.communicate() == ("", "") and until(lambda: is_gone(second.pid))
    serve("--port", str(served["port"]))
    see_again = len(screens)
    wait(lambda: len(screens) > see_again and "It is there now." in screens[-1].text)
    assert {it for it in addresses if not it.startswith(served["url"])} == {"https://chat.test/"}
    assert not [it for it in addresses if served["token"] in it.partition("#")[0]] and not complaints
