"""Running one function over many items, in this process or on a Dask cluster.

Both ways give the same results, in the same order.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from placelore import runtime
from placelore.errors import InputError

# ``spread(function, items, shared)`` gives ``function(shared, item)`` for each item, in order.
Spread = Callable[[Callable[[Any, Any], Any], Iterable[Any], Any], Iterator[Any]]

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 20
_SETTINGS = {
    # Dask's default hands each freed array back to the system, which slows ranking a good deal.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.admin.large-graph-warning-threshold": "1 TB",  # A model is sent once, on purpose.
}


def here(function: Callable[[Any, Any], Any], items: Iterable[Any], shared: Any) -> Iterator[Any]:
    """Work through the items in this process. It is the simplest :data:`Spread`."""
    return (function(shared, item) for item in items)


@contextmanager
def connect(address: str | None) -> Iterator[Spread]:
    """Yield a :data:`Spread`, and close its workers or its connection afterwards.

    Args:
        address: None for this process, "local" for workers that are started here, or the address
            of a Dask scheduler.
    """
    if address is None:
        yield here
        return
    distributed = runtime.optional("distributed", "dask")
    dask = runtime.optional("dask", "dask")
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        scheduler = address
        if address == "local":
            workers = max(runtime.threads(), 2)
            scheduler = stack.enter_context(local_cluster(workers))
        try:
            client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            stack.enter_context(client)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}: {error}. Check it, or use `local`."
            ) from error
        yield partial(_on_cluster, client)


def local_cluster(workers: int) -> Any:
    """Start worker processes on loopback, with no dashboard."""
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
    # The shared value is a task and not scattered data, so that the scheduler can make it again if
    # its worker dies.
    common = client.submit(_Opaque(shared).itself, pure=False)

    # Two tasks for each thread keep the workers busy, and bound the results that wait in memory.
    threads = max(sum(client.nthreads().values()), 1)
    window = 2 * threads
    pending: deque[Any] = deque()
    for item in items:
        pending.append(client.submit(_run, function, common, _Opaque(item), pure=False))
        if len(pending) > window:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
