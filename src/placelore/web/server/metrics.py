"""Counts and latencies, in Prometheus's text format. A label is a known path or a status, so it never holds an id."""

import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate

from starlette.types import ASGIApp, Message, Receive, Scope, Send

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


def _family(name: str, kind: str, meaning: str, samples: Mapping[str, float]) -> Iterator[str]:
    yield f"# HELP placelore_{name} {meaning}\n# TYPE placelore_{name} {kind}\n"
    yield from (f"placelore_{name}{labels} {value}\n" for labels, value in samples.items())


class Metrics:
    def __init__(self) -> None:
        self.paths: Collection[str] = ()
        self._requests: Counter[tuple[str, int]] = Counter()
        self._buckets: defaultdict[str, list[int]] = defaultdict(lambda: [0] * (len(_BOUNDS) + 1))
        self._seconds: defaultdict[str, float] = defaultdict(float)

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            start = time.perf_counter()

            async def noted(message: Message) -> None:
                if message["type"] == "http.response.start":
                    path, seconds = (
                        scope["path"] if scope["path"] in self.paths else "other",
                        time.perf_counter() - start,
                    )
                    self._requests[path, message["status"]] += 1
                    self._buckets[path][bisect_left(_BOUNDS, seconds)] += 1
                    self._seconds[path] += seconds
                await send(message)

            await app(scope, receive, noted)

        return measured

    def text(self, waiting: Mapping[str, int], reloads: Mapping[str, int]) -> str:
        latencies: dict[str, float] = {}
        for path, counts in self._buckets.items():
            for bound, count in zip((*_BOUNDS, "+Inf"), accumulate(counts), strict=True):
                latencies[f'_bucket{{path="{path}",le="{bound}"}}'] = count
            latencies |= {
                f'_sum{{path="{path}"}}': self._seconds[path],
                f'_count{{path="{path}"}}': sum(counts),
            }
        requests = {
            f'{{path="{path}",status="{status}"}}': n
            for (path, status), n in self._requests.items()
        }
        queues = {f'{{queue="{name}"}}': count for name, count in waiting.items()}
        results = {f'{{result="{name}"}}': count for name, count in reloads.items()}
        return "".join(
            [
                *_family(
                    "requests_total",
                    "counter",
                    "Requests. Status 499 is a client that left.",
                    requests,
                ),
                *_family(
                    "request_duration_seconds",
                    "histogram",
                    "Time to the start of the answer.",
                    latencies,
                ),
                *_family("waiting_requests", "gauge", "Requests that wait for a worker.", queues),
                *_family("reloads_total", "counter", "Model files that were replaced.", results),
            ]
        )
