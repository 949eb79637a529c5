"""Counts and latencies for Prometheus. A label is a known path or a status, and never an id."""

import time
from collections.abc import Collection, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from placelore.web.server.serving import Serving

_BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    """One server's measures. It has a registry of its own, since a process may run several."""

    def __init__(self, serving: Serving) -> None:
        self.paths: Collection[str] = ()  # The application sets these, once it has its routes.
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "placelore_requests",
            "Requests. Status 499 is a client that left.",
            ["path", "status"],
            registry=self._registry,
        )
        self._durations = Histogram(
            "placelore_request_duration_seconds",
            "Time to the start of the answer.",
            ["path"],
            buckets=_BUCKET_SECONDS,
            registry=self._registry,
        )
        self._registry.register(_State(serving))

    def middleware(self, app: ASGIApp) -> ASGIApp:
        """Wrap an application, so that its answers are counted and timed."""

        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            start = time.perf_counter()

            async def send_and_record(message: Message) -> None:
                if message["type"] == "http.response.start":
                    path = scope["path"] if scope["path"] in self.paths else "other"
                    self._requests.labels(path, message["status"]).inc()
                    self._durations.labels(path).observe(time.perf_counter() - start)
                await send(message)

            await app(scope, receive, send_and_record)

        return measured

    def response(self, accept: str) -> Response:
        """Return the measures, in the format that an ``Accept`` header asks for."""
        encode, media_type = choose_encoder(accept)
        return Response(encode(self._registry), media_type=media_type)


class _State(Collector):
    """Reads the queues and the reloads when the measures are asked for."""

    def __init__(self, serving: Serving) -> None:
        self.serving = serving

    def collect(self) -> Iterator[Metric]:
        serving = self.serving
        waiting = GaugeMetricFamily(
            "placelore_waiting_requests", "Requests that wait for a worker.", labels=["queue"]
        )
        waiting.add_metric(["quick"], serving.current.quick.waiting)
        waiting.add_metric(["slow"], serving.current.slow.waiting)
        yield waiting

        reloads = CounterMetricFamily(
            "placelore_reloads", "Model files that were replaced.", labels=["result"]
        )
        for result, count in serving.reloads.items():
            reloads.add_metric([result], count)
        yield reloads

        yield GaugeMetricFamily(
            "placelore_stale_models",
            "Models whose file has changed, but could not be loaded.",
            len(serving.stale),
        )
