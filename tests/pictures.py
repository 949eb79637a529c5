"""Reading the picture that a map page saves, and a server of tiles whose content is known."""

import io
import math
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage

WATER = "#9fcbe6"
PIN = "#c2500a"
FRAME_LEFT = 60  # The column of pixels in which the line round the map runs.

# The tiles' colours round one position, from north-west to south-east, and those colours in grey.
QUARTERS = [["#ff0000", "#00ff00"], ["#0000ff", "#ffff00"]]
GREY_QUARTERS = [[76, 150], [28, 227]]
# Each text that is painted, with its box, is kept on its canvas.
RECORD_TEXTS = """() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...rest) {
        const size = this.measureText(text);
        const corners = [
            { x: x - size.actualBoundingBoxLeft, y: y - size.actualBoundingBoxAscent },
            { x: x + size.actualBoundingBoxRight, y: y + size.actualBoundingBoxDescent },
        ].map((corner) => this.getTransform().transformPoint(corner));
        (this.canvas.texts ??= []).push([text, corners.flatMap(({ x, y }) => [x, y])]);
        return fillText.call(this, text, x, y, ...rest);
    };
    const { toBlob } = HTMLCanvasElement.prototype;
    HTMLCanvasElement.prototype.toBlob = function (...rest) {
        window.savedTexts = this.texts;
        return toBlob.apply(this, rest);
    };
}"""


def runs(flags):
    """The start and the end of each run of true values."""
    edges = np.diff(np.r_[0, flags, 0])
    return list(zip(np.flatnonzero(edges > 0), np.flatnonzero(edges < 0), strict=True))


def pixels_of(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(np.int16)


def coloured(pixels, colour, tolerance=3):
    """Which of the pixels have a colour."""
    red, green, blue = (
        np.abs(pixels[..., channel] - value) <= tolerance
        for channel, value in enumerate(ImageColor.getrgb(colour))
    )
    return red & green & blue


def discs(pixels, colour, diameter):
    """The middles of the discs of a colour that are about this wide, as (x, y), from the top."""
    patches, _ = ndimage.label(coloured(pixels, colour))
    middles = []
    for rows, columns in ndimage.find_objects(patches):
        sides = rows.stop - rows.start, columns.stop - columns.start
        is_solid = np.count_nonzero(patches[rows, columns]) > np.prod(sides) / 2
        if is_solid and all(0.8 < side / diameter < 1.2 for side in sides):
            middles.append(((columns.start + columns.stop) / 2, (rows.start + rows.stop) / 2))
    return middles


class Picture:
    """A saved picture's pixels, as its ``heading``, its ``map``, and the ``foot`` under that."""

    def __init__(self, png):
        self.pixels = pixels_of(png)
        is_inked = ~coloured(self.pixels[:, FRAME_LEFT - 1], "white")
        top, bottom = max(runs(is_inked), key=lambda run: run[1] - run[0])
        self.heading = self.pixels[:top]
        self.map = self.pixels[top + 1 : bottom - 1, FRAME_LEFT:-FRAME_LEFT]
        self.foot = self.pixels[bottom:]

    def pins(self, colour=PIN):
        """Where the numbered pins are on the map."""
        return discs(self.map, colour, 66)

    def scale_bar(self):
        """The length of the scale bar in pixels, which is that of the line along its top."""
        is_dark = self.foot[..., 0] < 110
        top = np.flatnonzero(is_dark[:, FRAME_LEFT + 10])[0]
        start, end = runs(is_dark[top + 1])[0]
        return end - start - 3

    def greys_round(self, x, y, reach=150):
        """The usual grey in each quarter round a point. A quarter that has a colour gives -1."""

        def grey(rows, columns):
            colour = np.median(self.map[rows, columns], axis=(0, 1))
            return colour.mean() if np.ptp(colour) <= 2 else -1

        def halves(middle):
            return slice(max(middle - reach, 0), middle), slice(middle, middle + reach)

        return np.array(
            [[grey(rows, cols) for cols in halves(round(x))] for rows in halves(round(y))]
        )


class Quarters(BaseHTTPRequestHandler):
    """Serves /z/x/y.png of a world that has one of four colours on each side of a position."""

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.server.is_down:
            return self.send_error(503)
        zoom, column, row = map(int, self.path.removesuffix(".png").split("/")[1:])
        lat, lon = self.server.position
        world = 256 * 2**zoom
        x = world * (lon / 360 + 0.5)
        y = world * (0.5 - math.asinh(math.tan(math.radians(lat))) / math.tau)
        is_east = 256 * column + np.arange(256) >= x
        is_south = 256 * row + np.arange(256) >= y
        palette = np.uint8([[ImageColor.getrgb(colour) for colour in pair] for pair in QUARTERS])
        png = io.BytesIO()
        Image.fromarray(palette[np.ix_(is_south * 1, is_east * 1)]).save(png, "png")

        self.send_response(200)
        self.send_header("Content-Type", "image/png")
        self.send_header("Cache-Control", "no-store")
        if self.server.allows_cors:
            self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write(png.getvalue())

    def log_message(self, *_):
        """Say nothing of each request."""


class TileServer(ThreadingHTTPServer):
    request_queue_size = 64  # A page asks for many tiles at once.

    def __init__(self, position):
        super().__init__(("127.0.0.1", 0), Quarters)
        self.position = position
        self.allows_cors = True
        self.is_down = False
        self.asked = []
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.tiles = self.origin + "/{z}/{x}/{y}.png"


@contextmanager
def running(server):
    """Run an HTTP server in a thread."""
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()
