"""The page in real windows of Firefox, WebKit and Chromium, and behind a TLS proxy.

All is on loopback, and runs only with PLACELORE_INTEGRATION=1.
"""

import http.client
import os
import re
import ssl
import subprocess
import time
from base64 import b64decode
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import browsers
import numpy as np
import pytest
from browsers import installed, until
from extracts import at
from pictures import GREY_QUARTERS, WATER, Picture, TileServer, coloured, pixels_of, running

pytestmark = pytest.mark.skipif(
    not os.environ.get("PLACELORE_INTEGRATION"), reason="set PLACELORE_INTEGRATION=1"
)

PREFIX, TOKEN = "/maps/town", "a-token-for-this-test"
BOX_OPENING_S = 8  # No driver says when a password box is ready for keys.
SITE = "0.002,10.002;0.002,10.008;0.008,10.005"
# Not every browser lets its driver see a download, so the file is read as it is handed over.
KEEP_FILES = """
window.kept = null;
const { createObjectURL } = URL;
URL.createObjectURL = (blob) => {
    const reader = new FileReader();
    reader.onload = () => (window.kept = reader.result.split(",")[1]);
    reader.readAsDataURL(blob);
    return createObjectURL(blob);
};
"""
INKED = """
return [...document.querySelectorAll("#map canvas:is(.ground, .shading, .ways, .marks)")].map(
    (one) => one.getContext("2d").getImageData(0, 0, one.width, one.height).data.some(Boolean));
"""


@pytest.fixture(params=["firefox", "webkit", "chromium"])
def window(request, tmp_path):
    with ExitStack() as stack:
        environment = stack.enter_context(browsers.screen(tmp_path))
        if request.param == "firefox":
            opening = browsers.firefox(tmp_path, environment)
        elif request.param == "webkit":
            opening = browsers.webkit(environment)
        else:
            browser_type = request.getfixturevalue("browser").browser_type
            opening = browsers.chromium(browser_type, environment)
        yield stack.enter_context(opening)


def saved(window, button):
    """The bytes of the file that a button saves."""
    window.run(KEEP_FILES)
    window.click(button)
    return b64decode(window.wait_for("window.kept"))


def printed(window, folder):
    """The pixels of the page's PDF, which must have one page."""
    (folder / "page.pdf").write_bytes(window.pdf())
    command = [installed("pdftoppm"), "-r", "100", "-png", "page.pdf", "printed"]
    subprocess.run(command, cwd=folder, check=True)
    [page] = folder.glob("printed*.png")
    return pixels_of(page.read_bytes())


def test_finding_and_opening_a_region(window, port_map, port_atlas):
    window.open(port_map.as_uri())
    window.settle()
    assert window.run(INKED) == [True] * 4
    window.click("#words")
    window.run("words.value = 'oldtown'; words.dispatchEvent(new Event('input'))")
    window.settle()
    assert window.text("#spots .name") == "Oldtown"
    window.click("#named-0")
    window.settle()
    assert window.text("#panel h2") == "Oldtown"
    most_alike = window.run("return document.querySelector('#similar li').dataset.id")
    assert most_alike == port_atlas.similar("neighbourhoods/oldtown")["id"][0]


def test_a_layer_is_drawn_saved_and_printed(window, port_atlas, tmp_path):
    sites = port_atlas.sites("cafe", k=3, quiet=True)
    port_atlas.map(tmp_path / "sites.html", show=sites)
    window.open((tmp_path / "sites.html").as_uri() + "#at=15/{}/{}".format(*at(7, 10)))
    window.settle()
    assert len(saved(window, ".heading .save").splitlines()) == 1 + len(sites)

    png = saved(window, "#picture")
    (tmp_path / "picture.png").write_bytes(png)
    picture = Picture(png)
    assert coloured(picture.map, WATER).mean() > 0.02
    assert (picture.heading < 60).any() and picture.scale_bar() > 150
    # Each pin has the colour that it has on the page, and they lie as the sites do.
    colours = window.run(
        "return [...document.querySelectorAll('#map .pin')]"
        ".map((pin) => getComputedStyle(pin).backgroundColor)"
    )
    pins = np.array([pin for colour in set(colours) for pin in picture.pins(colour)])
    east, south = np.ptp(pins, axis=0)
    assert len(pins) == len(sites)
    assert east / south == pytest.approx(np.ptp(sites["lon"]) / np.ptp(sites["lat"]), rel=0.05)

    if hasattr(window, "pdf"):  # WebKit's driver cannot print.
        assert coloured(printed(window, tmp_path), WATER).mean() > 0.01


def test_tiles_from_a_server_on_loopback(window, port_atlas, tmp_path):
    def load_tiles():
        window.wait_for(
            "document.querySelector('.leaflet-tile-loaded') "
            "&& !document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')"
        )

    site = port_atlas.sites("cafe", k=1, quiet=True)
    position = site["lat"].iloc[0], site["lon"].iloc[0]
    with running(TileServer(position)) as server:
        server.allows_cors = False
        port_atlas.map(tmp_path / "tiled.html", show=site, tiles=server.tiles)
        window.open((tmp_path / "tiled.html").as_uri() + "#at=13.4/{}/{}".format(*position))
        window.settle()
        assert server.asked == []
        window.click("#streets")
        load_tiles()
        assert all(re.fullmatch(r"/13/\d+/\d+\.png", path) for path in server.asked)

        picture = Picture(saved(window, "#picture"))
        assert coloured(picture.map, WATER).any()
        assert "saved without the online streets" in window.text("#message")
        load_tiles()
        if hasattr(window, "pdf"):
            page = printed(window, tmp_path)
            for grey in np.ravel(GREY_QUARTERS):
                assert coloured(page, f"rgb({grey}, {grey}, {grey})").mean() > 0.02

        server.allows_cors = True
        picture = Picture(saved(window, "#picture"))
        colour = window.run("return getComputedStyle(map.querySelector('.pin')).backgroundColor")
        [pin] = picture.pins(colour)
        assert picture.greys_round(*pin, 500) == pytest.approx(np.array(GREY_QUARTERS), abs=3)

        server.is_down = True
        window.click(".leaflet-control-zoom-in")
        until(lambda: "tiles did not load" in window.text("#message"))
        if hasattr(window, "pdf"):
            assert coloured(printed(window, tmp_path), WATER).any()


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
            self.server.replies.append((self.path, reply.status))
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
    """A TLS proxy, which notes its ``replies``. A test gives it an ``upstream``."""
    pem = tmp_path / "localhost.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost"
    subprocess.run(
        [installed("openssl"), *request.split(), "-keyout", pem, "-out", pem], check=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Forward)
    server.socket = context.wrap_socket(
        server.socket, server_side=True, do_handshake_on_connect=False
    )
    server.replies = []
    with running(server):
        yield server


def test_the_browsers_own_password_box_behind_a_tls_proxy(window, serving, proxy, port_atlas):
    from placelore.web.server.access import Access

    def answer(password):
        """Type into the box, and give the status of the request that follows."""
        asked = len(proxy.replies)
        time.sleep(BOX_OPENING_S)
        window.enter(f"anyone\t{password}")
        return until(lambda: proxy.replies[asked:])[0][1]

    installed("xdotool")
    with serving([port_atlas], Access(token=TOKEN)) as proxy.upstream:
        window.open(f"https://127.0.0.1:{proxy.server_port}{PREFIX}/")
        assert until(lambda: proxy.replies) == [(f"{PREFIX}/", 401)]
        assert answer("not-the-token") == 401
        assert answer(TOKEN) == 200
        window.settle()

        # The page's own requests carry the password, so the box does not open again.
        window.run(f"location.hash = 'region=site&site={SITE}'")
        window.wait_for("document.querySelectorAll('#similar li').length")
        assert (f"{PREFIX}/map/site", 200) in proxy.replies
        assert coloured(Picture(saved(window, "#picture")).map, WATER).any()


def test_behind_a_tls_proxy_under_a_prefix_and_restarted_with_another_atlas(
    visit, serving, proxy, port_atlas
):
    from placelore.web.server.access import Access

    options = {
        "ignore_https_errors": True,
        "http_credentials": {"username": "anyone", "password": TOKEN},
    }
    site = {"region": "site", "site": SITE}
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
