"""One seed gives one model, wherever its arrays lie and whatever else the process is doing."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from placelore import runtime
from placelore.guide.two_stage.training import untrained
from placelore.kernels import jit, network


def sum_while_doubling(values, doubled):
    total = np.float32(0)
    for at in range(len(values)):
        total += values[at]
        doubled[at] = 2 * values[at]
    return total


@pytest.mark.parametrize("decorator", [jit.kernel, jit.inline])
def test_a_compiled_sum_does_not_depend_on_where_its_arrays_lie(decorator, monkeypatch):
    """Overlapping arrays send a compiled loop down its scalar path."""
    monkeypatch.setattr("numba.core.dispatcher.Dispatcher.enable_caching", lambda self: None)
    compiled = decorator(sum_while_doubling)
    values = np.random.default_rng(0).random(1000, np.float32)
    apart = compiled(values, np.empty_like(values))
    assert apart == compiled(values, values)


def test_the_rankers_gradient_does_not_depend_on_where_its_arrays_lie():
    """A new thread allocates in a row, so the kernel's scratch space follows each copy."""
    rng = np.random.default_rng(0)
    offsets = np.arange(0, 20_001, 400)
    lists = np.arange(len(offsets) - 1)
    table = rng.normal(size=(offsets[-1], 8)).astype(np.float32)
    model = rng.normal(0, 0.3, len(untrained(np.zeros(8), rng))).astype(np.float32)
    wanted = rng.random(len(table), np.float32)
    stands_for = 1 + rng.random(len(table), np.float32)
    copies = []

    def slope_of_a_copy(_):
        copies.append(wanted.copy())
        slope = np.zeros_like(model)
        network.gradient(model, table, offsets, copies[-1], stands_for, lists, slope)
        return slope.tobytes()

    expected = slope_of_a_copy(None)
    with ThreadPoolExecutor(1) as pool:
        assert set(pool.map(slope_of_a_copy, range(10))) == {expected}


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


@pytest.mark.parametrize("other_block", [lambda: runtime.job(1), runtime.one_thread])
def test_blas_keeps_to_one_thread_until_the_last_of_two_jobs_ends(other_block):
    started = threading.Event()
    may_end = threading.Event()

    def other_job():
        with other_block():
            started.set()
            may_end.wait(60)

    with runtime.job(1):  # It loads every BLAS.
        pass
    before = blas_threads()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(other_job)
        started.wait(60)
        with runtime.job(1):
            may_end.set()
            other.result()
            assert blas_threads() == {1}
        assert blas_threads() == before


def test_a_job_limits_the_blas_of_a_library_that_it_imports_later():
    code = """
import threadpoolctl
from placelore import runtime
with runtime.job(1):
    import scipy.linalg
    assert {one["num_threads"] for one in threadpoolctl.threadpool_info()} == {1}
"""
    subprocess.run([sys.executable, "-c", code], check=True)
