"""The server under 16 clients: throughput, latency, agreement of answers, reloads and memory.

    python benchmarks/server.py nyc.atlas nyc.guide

The clients run on the same machine, each on one kept connection. Memory is read from /proc, so it
needs Linux.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from support.common import figure, timed

import placelore
from placelore.spatial.shapes import circle

CLIENTS = 16
EACH_KIND = 50
ROUND_SECONDS = 15


def questions(atlas, guide):
    """Look-ups, and polygons to infer, each as (kind, path, body)."""
    random = np.random.default_rng(0)
    regions = atlas.regions.query("evidence > 0")
    words = atlas.model.view().corpus.words.nlargest(2000, "texts")["word"]
    places = guide.places.query("visitors > 0")["place_id"]

    def pick(values, size=None):
        return np.asarray(random.choice(np.asarray(values, object), size)).tolist()

    kinds = {
        "similar": lambda: ("similar", {"id": pick(regions["id"])}),
        "profile": lambda: ("profile", {"id": pick(regions["id"])}),
        "compare": lambda: (
            "compare",
            {"first": pick(regions["id"]), "second": pick(regions["id"])},
        ),
        "search": lambda: ("search", {"text": " ".join(pick(words, 2))}),
        "recommend": lambda: ("recommend", {"user": pick(guide.users)}),
        "newcomer": lambda: ("recommend", {"visited": pick(places, 3)}),
    }
    quick = []
    for kind, make in list(kinds.items()) * EACH_KIND:
        path, query = make()
        quick.append((kind, f"/{path}?{urlencode(query, doseq=True)}", ""))
    spots = regions.nlargest(50, "evidence").sample(5, random_state=0)
    sites = [
        circle(lat, lon, 800).__geo_interface__
        for lat, lon in zip(spots["lat"], spots["lon"], strict=True)
    ]
    return quick, [("infer", "/infer", json.dumps({"geometry": site})) for site in sites]


class Client:
    """Just enough HTTP, on one kept connection.

    A library's client would take a tenth of the cores from the server.
    """

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.replies = self.socket.makefile("rb")

    def ask(self, question):
        """The status and the body."""
        _, path, body = question
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n" if body else ""
        self.socket.sendall(f"{head}\r\n{body}".encode())
        status, *headers = takewhile(bytes.strip, self.replies)
        length = next(line for line in headers if line.startswith(b"content-length"))
        return int(status.split()[1]), self.replies.read(int(length.split()[1]))


def load(name, port, lists, expected):
    """Each client asks its list round and round for a while. The figures are printed."""
    start = time.perf_counter()

    def run(number):
        client, own, rows = Client(port), lists[number], []
        for turn in count(number * len(own) // len(lists)):
            if time.perf_counter() > start + ROUND_SECONDS:
                return rows
            question = own[turn % len(own)]
            answer, seconds = timed(client.ask, question)
            rows.append((seconds, answer[0] != 200 or answer != expected[question]))

    with ThreadPoolExecutor(len(lists)) as pool:
        seconds, wrong = np.array(
            [row for own in pool.map(run, range(len(lists))) for row in own]
        ).T
    figure(f"{name}: requests a second", len(seconds) / (time.perf_counter() - start))
    for share in (0.5, 0.99):
        figure(f"  ms at {share:.0%}", 1000 * np.quantile(seconds, share))
    figure(f"  of {len(wrong):,}, failed or unlike the serial answer", wrong.sum(), at_most=0)


def memory_mb(pid):
    """Of a process and its children. A page that several share counts once."""
    children = [
        child
        for one in Path(f"/proc/{pid}/task").glob("*/children")
        for child in one.read_text().split()
    ]
    own = int(re.search(r"Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1000
    return own + sum(map(memory_mb, children))


@contextmanager
def served(*models):
    """The process id and port of a server."""
    command = [sys.executable, "-m", "placelore", "serve", *models, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.pid, int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
        finally:
            server.terminate()
        print(server.stderr.read(), end="")


def ask_alone(port, questions):
    """Print how long a single client waits, and return its answers."""
    client = Client(port)
    expected = {question: client.ask(question) for question in questions}
    alone = pd.DataFrame(
        [(one[0], timed(client.ask, one)[1]) for one in questions], columns=["kind", "s"]
    )
    for kind, seconds in alone.groupby("kind", sort=False)["s"]:
        figure(f"one client, {kind}: median ms", 1000 * seconds.median())
    return expected


def replace(file):
    Path(shutil.copy(file, f"{file}.new")).replace(file)


def main(atlas, guide):
    quick, slow = questions(placelore.load(atlas), placelore.load(guide))
    with tempfile.TemporaryDirectory() as folder:
        models = [shutil.copy(model, folder) for model in (atlas, guide)]
        with served(*models) as (pid, port):
            expected = ask_alone(port, quick + slow)
            recommendations = [one for one in quick if one[0] == "recommend"]
            load("look-ups", port, [quick] * CLIENTS, expected)
            load("recommendations", port, [recommendations] * CLIENTS, expected)
            figure("MB, all processes", memory_mb(pid))
            load(
                "look-ups, with one client inferring",
                port,
                [quick] * (CLIENTS - 1) + [slow],
                expected,
            )
            threading.Timer(1, replace, [models[1]]).start()
            load("look-ups, while the guide is replaced", port, [quick] * CLIENTS, expected)
            metrics = Client(port).ask(("", "/metrics", ""))[1].decode()
            figure(
                "  reloads",
                int(re.search(r'reloads_total{result="loaded"} (\d+)', metrics)[1]),
                at_least=1,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
