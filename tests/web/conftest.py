import asyncio
import os
import shutil
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

import placelore


@pytest.fixture(scope="session")
def town_guide(town_dir, atlas):
    return placelore.fit(
        town_dir / "visits.csv",
        town_dir / "places.csv",
        town_dir / "friends.csv",
        atlas,
        quiet=True,
    )


@pytest.fixture(scope="session")
def market(town, town_dir):
    more = {"attributes": town.population, "trips": town.trips, "streets": town_dir / "streets.osm"}
    return placelore.embed(town_dir / "blocks.geojson", town.places, quiet=True, **more)


@pytest.fixture(scope="session")
def rents(atlas, town_dir):
    return atlas.predict(town_dir / "rents.csv", "rent", quiet=True)


@pytest.fixture(scope="session")
def town_map(atlas, rents, tmp_path_factory):
    path = tmp_path_factory.mktemp("map") / "town.html"
    atlas.map(path, layer=["districts", "blocks"], predictions=rents, colour="types")
    return path


@pytest.fixture(scope="session")
def port_map(port_atlas, tmp_path_factory):
    path = tmp_path_factory.mktemp("map") / "port.html"
    port_atlas.map(path, credit="Our survey")
    return path


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield launched
        launched.close()


class Visit:
    """A page in the browser. Every request but those to its own address is recorded and stopped."""

    def __init__(self, context, address):
        self.page, self.address, self.requests, self.errors = context.new_page(), address, [], []
        self.page.set_default_timeout(20_000)
        self.page.on("console", lambda message: self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on(
            "dialog", lambda dialog: (self.errors.append(dialog.message), dialog.dismiss())
        )
        context.route(lambda url: not url.startswith(address), self._stop)

    def _stop(self, route):
        self.requests.append(route.request.url)
        route.fulfill(
            content_type="image/svg+xml", body='<svg xmlns="http://www.w3.org/2000/svg"/>'
        )

    def settled(self):
        self.page.wait_for_selector("body[aria-busy=false]")
        return self

    def go(self, **view):
        """Change the address, as a link does."""
        self.page.evaluate("view => { location.hash = new URLSearchParams(view) }", view)
        return self.settled()

    def type(self, text, enter=False):
        """Put a text in the search box."""
        self.page.fill("#words", text)
        if enter:
            self.page.press("#words", "Enter")
        return self.settled()

    def listed(self, name):
        """The ids of a list's regions."""
        script = "items => items.map(li => li.dataset.id)"
        return self.page.eval_on_selector_all(f"#{name} > li", script)

    def view(self):
        return self.page.evaluate("Object.fromEntries(new URLSearchParams(location.hash.slice(1)))")

    def figures(self, name):
        """A list's ids or categories in order, each with its number."""
        script = """items => items.map(
            li => [li.dataset.id ?? li.dataset.category, +li.querySelector("data").value]
        )"""
        return dict(self.page.eval_on_selector_all(f"#{name} > li", script))

    def text(self, selector):
        return self.page.text_content(selector)

    def middle(self):
        """The zoom, latitude and longitude, once the address has them."""
        self.page.wait_for_timeout(250)
        return [float(part) for part in self.view()["at"].split("/")]

    def in_view(self, selector):
        """Whether the middle of an element is on the screen, with nothing over it."""
        return self.page.eval_on_selector(
            selector,
            """one => {
                const { x, y, width, height } = one.getBoundingClientRect();
                const top = document.elementFromPoint(x + width / 2, y + Math.min(height / 2, 20));
                return one.contains(top);
            }""",
        )

    def saved(self, name):
        """The text of a list's CSV."""
        with self.page.expect_download() as download:
            self.page.click(f"#save-{name}")
        return download.value.path().read_text("utf-8-sig")

    def centre_on(self, lat, lon, zoom=15, **view):
        """Put a position in the middle of the map, and give that pixel."""
        self.go(at=f"{zoom}/{lat}/{lon}", **view)
        box = self.page.locator("#map").bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def visit(browser):
    """Opens a file or an address.

    The test fails if the page logs anything, or if a request is left on record.
    """
    opened = []

    def open_page(where, fragment="", width=1280, height=800, wait=True, **options):
        context = browser.new_context(
            viewport={"width": width, "height": height}, reduced_motion="reduce", **options
        )
        opened.append(Visit(context, where if isinstance(where, str) else where.as_uri()))
        opened[-1].page.goto(opened[-1].address + fragment)
        return opened[-1].settled() if wait else opened[-1]

    yield open_page
    for one in opened:
        one.page.context.close()
    assert [(one.errors, one.requests) for one in opened] == [([], [])] * len(opened)


@pytest.fixture(scope="session")
def serving():
    """Runs the real server on a free port of loopback, and gives its address."""
    uvicorn = pytest.importorskip("uvicorn")
    from placelore.web.server.app import create_app, listen

    @contextmanager
    def serve(models, access=None, **options):
        server = uvicorn.Server(
            uvicorn.Config(create_app(models, access, **options), log_level="warning", ws="none")
        )
        with listen("127.0.0.1", 0) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture
def no_workers(monkeypatch):
    """A server that starts now answers from this process, which saves seconds for each model."""
    from placelore.web.server import worker, workers

    async def start(self):
        self.models = {
            kind: worker._opened(replace(snapshot, handle=os.dup(snapshot.handle)))
            for kind, snapshot in self.setup.snapshots.items()
        }
        return worker._ready(self.models)

    async def ask(self, question, seconds):
        if not hasattr(self, "models"):
            await self.start()
        kind, path, values = question
        route = worker.answered_routes(self.setup)[kind][path]
        return await asyncio.to_thread(route.answer, self.models[kind], values)

    if os.name == "posix":  # Elsewhere a copy has no descriptor to share.
        monkeypatch.setattr(workers.Worker, "start", start)
        monkeypatch.setattr(workers.Worker, "ask", ask)
