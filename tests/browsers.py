"""Firefox, WebKit and Chromium in real windows, on a screen of their own (Xvfb).

Each is given the same few methods. None is told a password in advance.
"""

import http.client
import itertools
import json
import os
import shutil
import socket
import subprocess
import time
from base64 import b64decode
from contextlib import closing, contextmanager, suppress
from typing import ClassVar

import pytest

playwright = pytest.importorskip("playwright.sync_api")

PATIENCE_S = 60
ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # WebDriver's key for the id of an element.
# A page is not waited for, and a password box is left for the keyboard to answer.
CAPABILITIES = {
    "acceptInsecureCerts": True,
    "pageLoadStrategy": "none",
    "unhandledPromptBehavior": "ignore",
}
# Firefox is to look up no name and use no proxy, so it can reach nothing else.
# Port 0 is any free one.
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "marionette.port": 0,
}


class DriverError(Exception):
    """A browser did not do what it was told."""


def installed(*names):
    """The path of the first of these programs that there is. Without any, the test is skipped."""
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"{names[0]} is not installed")


def until(ask):
    """Ask again and again, and give the first answer that is true."""
    deadline = time.monotonic() + PATIENCE_S
    while not (answer := ask()):
        assert time.monotonic() < deadline, "the browser took too long"
        time.sleep(0.1)
    return answer


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def screen(home):
    """Start Xvfb, and give the environment of a program that shows its windows there."""
    command = [installed("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x1000x24"]
    with started([*command, "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as server:
        number = server.stdout.readline().strip()
        yield {"PATH": os.environ["PATH"], "HOME": str(home), "DISPLAY": f":{number}"}


class Window:
    """A browser's window. A subclass can ``open`` an address, ``run`` a script, and ``click``."""

    environment: dict[str, str]

    def wait_for(self, expression):
        return until(lambda: self.run(f"return {expression}"))

    def settle(self):
        def is_ready():
            # A script that is sent while one page gives way to the next is lost.
            with suppress(DriverError, playwright.Error):
                return self.run("return document.body?.ariaBusy === 'false'")

        until(is_ready)

    def text(self, selector):
        return self.run(f"return document.querySelector({selector!r})?.textContent")

    def enter(self, text):
        """Type a text and press Enter, with real keys. They go to the window under the mouse."""
        for action in (["mousemove", "640", "700"], ["type", text], ["key", "Return"]):
            subprocess.run([installed("xdotool"), *action], env=self.environment, check=True)


class DrivenWindow(Window):
    """One that takes the commands of WebDriver, by whatever means ``send`` has."""

    def open(self, address):
        self.send("Navigate", url=address)

    def run(self, script):
        return self.send("ExecuteScript", script=script, args=[])

    def click(self, selector):
        element = self.send("FindElement", using="css selector", value=selector)
        self.send("ElementClick", id=element[ELEMENT])


class Firefox(DrivenWindow):
    """Driven by Marionette, which is Firefox's own protocol: a length, a colon, and JSON."""

    def __init__(self, stream, environment):
        self.stream = stream
        self.environment = environment
        self.numbers = itertools.count()
        self._receive()
        self.send("NewSession", **CAPABILITIES)

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1), b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, name, **parameters):
        message = json.dumps([0, next(self.numbers), f"WebDriver:{name}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise DriverError(error)
        return result.get("value")

    def pdf(self):
        return b64decode(self.send("Print"))


@contextmanager
def firefox(profile, environment):
    program = installed("firefox", "firefox-esr")
    lines = [
        f'user_pref("{name}", {json.dumps(value)});' for name, value in FIREFOX_PREFERENCES.items()
    ]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--marionette", "--no-remote", "--profile", profile]
    port_file = profile / "MarionetteActivePort"
    with started([*command, "--width", "1280", "--height", "900"], env=environment):
        port = int(until(lambda: port_file.exists() and port_file.read_text()))
        with (
            socket.create_connection(("127.0.0.1", port), PATIENCE_S) as link,
            link.makefile("rwb") as stream,
        ):
            yield Firefox(stream, environment)


class WebKit(DrivenWindow):
    """WebKitGTK's small browser, driven over HTTP."""

    PATHS: ClassVar = {
        "Navigate": "url",
        "ExecuteScript": "execute/sync",
        "FindElement": "element",
        "ElementClick": "element/{id}/click",
        "SetWindowRect": "window/rect",
    }

    def __init__(self, port, environment):
        self.port = port
        self.environment = environment
        session = self.request("POST", "/session", {"capabilities": {"alwaysMatch": CAPABILITIES}})
        self.session = f"/session/{session['sessionId']}"

    def request(self, method, path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE_S)) as link:
            link.request(method, path, body and json.dumps(body))
            reply = link.getresponse()
            value = json.load(reply)["value"]
        if reply.status != 200:
            raise DriverError(value)
        return value

    def send(self, name, **parameters):
        path = self.PATHS[name].format(**parameters)
        return self.request("POST", f"{self.session}/{path}", parameters)


def _listens(port):
    with socket.socket() as link:
        return link.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def webkit(environment):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with started([installed("WebKitWebDriver"), f"--port={port}"], env=environment):
        until(lambda: _listens(port))
        window = WebKit(port, environment)
        try:
            window.send("SetWindowRect", width=1280, height=900)
            yield window
        finally:
            window.request("DELETE", window.session)


class Chromium(Window):
    """Driven by Playwright."""

    def __init__(self, page, environment):
        self.page = page
        self.environment = environment

    def open(self, address):
        # Playwright's own way takes the reply that asks for a password for a failure.
        self.page.context.new_cdp_session(self.page).send("Page.navigate", {"url": address})

    def run(self, script):
        return self.page.evaluate(f"() => {{ {script} }}")

    def click(self, selector):
        self.page.click(selector)

    def pdf(self):
        return self.page.pdf()


@contextmanager
def chromium(browser_type, environment):
    look_up_no_name = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    arguments = ["--disable-gpu", "--window-size=1280,900", look_up_no_name]
    with closing(
        browser_type.launch(
            executable_path=installed("chromium"), headless=False, args=arguments, env=environment
        )
    ) as launched:
        yield Chromium(launched.new_page(ignore_https_errors=True, no_viewport=True), environment)
