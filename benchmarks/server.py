"""The server on loopback under 16 clients: errors, agreement with serial calls, throughput, latency and memory.

    python benchmarks/server.py nyc.atlas nyc.guide

The clients run on the same machine, each on one kept connection. Memory is read from /proc, so it needs Linux.
"""

import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from common import figure, timed

import placelore
from placelore.spatial.shapes import circle

CLIENTS = 16
EACH_KIND = 50
ROUNDS, ROUND_SECONDS = 8, 10


def questions(atlas, guide):
    """Look-ups, and polygons to infer, each as (kind, path, body)."""
    random = np.random.default_rng(0)
    regions = atlas.regions.query("evidence > 0")
    words = atlas.view().corpus.words.nlargest(2000, "texts")["word"]
    places = guide.places.query("visitors > 0")["place_id"]

    def pick(values, size=None):
        return np.asarray(random.choice(np.asarray(values, object), size)).tolist()

    kinds = {
        "similar": lambda: ("similar", {"id": pick(regions["id"])}),
        "profile": lambda: ("profile", {"id": pick(regions["id"])}),
        "compare": lambda: ("compare", {"first": pick(regions["id"]), "second": pick(regions["id"])}),
        "search": lambda: ("search", {"text": " ".join(pick(words, 2))}),
        "recommend": lambda: ("recommend", {"user": pick(guide.users)}),
        "newcomer": lambda: ("recommend", {"visited": pick(places, 3)}),
    }
    quick = []
    for kind, make in list(kinds.items()) * EACH_KIND:
        path, query = make()
        quick.append((kind, f"/{path}?{urlencode(query, doseq=True)}", None))
    spots = regions.nlargest(50, "evidence").sample(5, random_state=0)
    sites = [circle(lat, lon, 800).__geo_interface__ for lat, lon in zip(spots["lat"], spots["lon"], strict=True)]
    return quick, [("infer", "/infer", json.dumps({"geometry": site})) for site in sites]


def ask(connection, question):
    _, path, body = question
    connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    return reply.status, reply.read()


def load(port, lists, expected):
    """Each client asks its list round and round for a while: kind, seconds, failed, differs."""
    end = time.perf_counter() + ROUND_SECONDS

    def client(number):
        connection, own, rows = http.client.HTTPConnection("127.0.0.1", port), lists[number], []
        for turn in count(number * len(own) // len(lists)):
            if time.perf_counter() > end:
                connection.close()
                return rows
            question = own[turn % len(own)]
            answer, seconds = timed(ask, connection, question)
            rows.append((question[0], seconds, answer[0] != 200, answer != expected[question]))

    with ThreadPoolExecutor(len(lists)) as pool:
        rows = [row for own in pool.map(client, range(len(lists))) for row in own]
    return pd.DataFrame(rows, columns=["kind", "seconds", "failed", "differs"])


def memory_mb(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000


def measure(server, atlas, guide):
    port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
    quick, slow = questions(atlas, guide)
    connection = http.client.HTTPConnection("127.0.0.1", port)
    expected = {question: ask(connection, question) for question in quick + slow}
    alone = pd.DataFrame([(one[0], timed(ask, connection, one)[1]) for one in quick + slow], columns=["kind", "s"])
    for kind, seconds in alone.groupby("kind", sort=False)["s"]:
        figure(f"one client, {kind}: median ms", 1000 * seconds.median())
    figure("one client, look-ups: requests a second", 1 / alone["s"][: len(quick)].mean())

    everything = []
    for name, lists, rounds in [
        ("look-ups", [quick] * CLIENTS, 3),
        ("recommendations", [[one for one in quick if one[0] == "recommend"]] * CLIENTS, 1),
        ("one of them inferring", [quick] * (CLIENTS - 1) + [slow], ROUNDS),
    ]:
        tables, memory, start = [], [], time.perf_counter()
        for _ in range(rounds):
            tables.append(load(port, lists, expected))
            memory.append(memory_mb(server))
        everything += tables
        table = pd.concat(tables)
        figure(f"{CLIENTS} clients, {name}: requests a second", len(table) / (time.perf_counter() - start))
        for share in (0.5, 0.95, 0.99):
            figure(f"{CLIENTS} clients, {name}: ms at {share:.0%}", 1000 * table["seconds"].quantile(share))
    table = pd.concat(everything)
    figure("requests, in thousands", len(table) / 1000)
    figure("errors", table["failed"].sum(), at_most=0)
    figure("answers that differ from the serial ones", table["differs"].sum(), at_most=0)
    print("MB after each round with inference:", *(f"{one:.0f}" for one in memory))
    figure("memory, second half over first", max(memory[ROUNDS // 2 :]) / max(memory[: ROUNDS // 2]), at_most=1.05)


def main(atlas, guide):
    command = [sys.executable, "-m", "placelore", "serve", atlas, guide, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            measure(server, placelore.load(atlas), placelore.load(guide))
        finally:
            server.terminate()
        print(server.stderr.read(), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
