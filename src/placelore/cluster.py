"""Running one function over many items, here or on a Dask cluster. Both give the same results, in the same order."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from placelore import runtime
from placelore.errors import InputError

Spread = Callable[[Callable[[Any, Any], Any], Iterable[Any], Any], Iterator[Any]]

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 20
_SETTINGS = {
    # Dask's default hands each freed array back to the system, which slows ranking a good deal.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.admin.large-graph-warning-threshold": "1 TB",  # A model is sent once, on purpose.
}


def here(function: Callable[[Any, Any], Any], items: Iterable[Any], shared: Any) -> Iterator[Any]:
    """``function(shared, item)`` for each item, in this process."""
    return (function(shared, item) for item in items)


@contextmanager
def connect(address: str | None) -> Iterator[Spread]:
    """Yield ``spread(function, items, shared)``, which gives ``function(shared, item)`` for each item, in order.

    ``address`` is None (this process), ``"local"`` (workers started here) or that of a Dask scheduler.
    """
    if address is None:
        yield here
        return
    distributed = runtime.optional("distributed", "dask")
    with ExitStack() as stack:
        stack.enter_context(runtime.optional("dask", "dask").config.set(_SETTINGS))
        scheduler = (
            stack.enter_context(local_cluster(max(runtime.threads(), 2)))
            if address == "local"
            else address
        )
        try:
            client = stack.enter_context(
                distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}: {error}. Check it, or use `local`."
            ) from error
        yield partial(_on_cluster, client)


def local_cluster(workers: int) -> Any:
    """Worker processes on loopback, with no dashboard."""
    return runtime.optional("distributed", "dask").LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        memory_limit=0,
        silence_logs=logging.ERROR,
    )


def _run(function: Callable[[Any, Any], Any], shared: "_Opaque", item: "_Opaque") -> Any:
    with runtime.job(1):
        return function(shared.value, item.value)


class _Opaque:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def itself(self) -> "_Opaque":
        return self


def _on_cluster(
    client: Any, function: Callable[[Any, Any], Any], items: Iterable[Any], shared: Any
) -> Iterator[Any]:
    # The shared value is a task, not scattered data, so the scheduler can make it again if its worker dies.
    common = client.submit(_Opaque(shared).itself, pure=False)
    window, pending = 2 * max(sum(client.nthreads().values()), 1), deque[Any]()
    for item in items:
        pending.append(client.submit(_run, function, common, _Opaque(item), pure=False))
        if len(pending) > window:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
