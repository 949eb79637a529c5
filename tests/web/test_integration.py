"""The page in Firefox, and behind a TLS proxy under a path prefix.

All is on loopback, and runs only with PLACELORE_INTEGRATION=1.
"""

import http.client
import itertools
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.skipif(
    not os.environ.get("PLACELORE_INTEGRATION"), reason="set PLACELORE_INTEGRATION=1"
)

PREFIX, TOKEN = "/maps/town", "a-token-for-this-test"
# Firefox is to look up no name and use no proxy, so it can reach nothing else.
# Port 0 is any free one.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "marionette.port": 0,
}
USE_THE_PAGE = """
const [done] = arguments, $ = (selector) => document.querySelector(selector);
const settled = async () => {
  do await new Promise((go) => setTimeout(go, 50));
  while (document.body.ariaBusy !== "false");
};
(async () => {
  await settled();
  const inked = [...document.querySelectorAll("#map canvas")].map((one) =>
    one.getContext("2d").getImageData(0, 0, one.width, one.height).data.some(Boolean));
  $("#words").value = "oldtown";
  $("#words").dispatchEvent(new Event("input"));
  await settled();
  const found = $("#spots .name").textContent;
  $("#named-0").click();
  await settled();
  return { inked, found, region: $("#panel h2").textContent, alike: $("#similar li").dataset.id };
})().then(done, (error) => done(String(error)));
"""


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        f"{names[0]} is not installed"
    )


@contextmanager
def firefox(profile):
    """Gives a function that sends a command by Marionette.

    That is Firefox's own protocol: a length, a colon, and JSON.
    """
    command = [
        installed("firefox", "firefox-esr"),
        "--headless",
        "--marionette",
        "--no-remote",
        "--profile",
        profile,
    ]
    (profile / "user.js").write_text(
        "".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in PREFERENCES.items())
    )
    process, port = (
        subprocess.Popen(command, stderr=subprocess.DEVNULL),
        profile / "MarionetteActivePort",
    )
    try:
        while process.poll() is None and not (port.exists() and port.read_text()):
            time.sleep(0.1)
        with (
            socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as link,
            link.makefile("rb") as stream,
        ):

            def received():
                return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1), b":")))))

            def send(name, **parameters):
                message = json.dumps([0, next(numbers), f"WebDriver:{name}", parameters]).encode()
                link.sendall(b"%d:%s" % (len(message), message))
                _, _, error, result = received()
                assert not error, error
                return result.get("value")

            numbers, _ = itertools.count(), received()
            send("NewSession")
            yield send
    finally:
        process.terminate()
        process.wait()


def test_firefox(port_map, port_atlas, tmp_path):
    with firefox(tmp_path) as send:
        send("Navigate", url=port_map.as_uri())
        seen = send("ExecuteAsyncScript", script=USE_THE_PAGE, args=[])
        region = send(
            "ExecuteScript",
            script="return new URLSearchParams(location.hash).get('region')",
            args=[],
        )
    assert (
        seen["inked"] == [True] * 4
        and seen["found"] == "Oldtown"
        and seen["region"].endswith("Oldtown")
    )
    assert seen["alike"] == port_atlas.similar(region)["id"][0]


class Forward(BaseHTTPRequestHandler):
    """Passes on what is under the prefix, without it."""

    def do_GET(self):
        if not self.path.startswith(PREFIX):
            return self.send_error(404)
        link = http.client.HTTPConnection(self.server.upstream.removeprefix("http://"))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            link.request(
                self.command, self.path.removeprefix(PREFIX) or "/", body, dict(self.headers)
            )
            reply = link.getresponse()
            self.send_response_only(reply.status)
            for header in reply.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.read())
        finally:
            link.close()

    do_POST = do_GET


@pytest.fixture
def proxy(tmp_path):
    pem = tmp_path / "localhost.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost"
    subprocess.run(
        [installed("openssl"), *request.split(), "-keyout", pem, "-out", pem], check=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_behind_a_tls_proxy_under_a_prefix_and_restarted_with_another_atlas(
    visit, serving, proxy, port_atlas
):
    from placelore.web.server.access import Access

    options = {
        "ignore_https_errors": True,
        "http_credentials": {"username": "anyone", "password": TOKEN},
    }
    site = {"region": "site", "site": "0.002,10.002;0.002,10.008;0.008,10.005"}
    with serving([port_atlas], Access(token=TOKEN)) as proxy.upstream:
        pages = [
            visit(f"https://127.0.0.1:{proxy.server_port}{PREFIX}", end, **options)
            for end in ("", "/")
        ]
        assert all(page.go(**site).figures("similar") for page in pages)
    refitted = port_atlas.update(
        places=port_atlas.places.assign(category="Bar").head(40), quiet=True
    )
    with serving([refitted], Access(token=TOKEN)) as proxy.upstream:
        page = pages[0].go(**site | {"site": site["site"].replace("0.008,", "0.009,")})
        assert "new atlas" in page.text("#panel [role=alert]") and not page.figures("similar")
        with page.page.expect_navigation():
            page.page.click("#remedy")
        assert page.settled().figures("similar")
