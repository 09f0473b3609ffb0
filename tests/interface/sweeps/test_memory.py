import tracemalloc

import pytest

import spacebound
from spacebound.machine import host_memory
from spacebound.sweeps import memory, pools
from spacebound.sweeps.job import JobInput, SweepJob


def make_job(spec, n):
    return SweepJob(1, None, JobInput(spec), {"n": n}, 1, None)


def test_large_jobs_are_serialized_and_small_jobs_run_concurrently(monkeypatch):
    monkeypatch.setattr(host_memory, "get_free_bytes", lambda: 2 * 2**30)
    pool = pools.LocalPool(2)
    small, large = make_job("planted:n=n,k=sqrt(n)", 1024), make_job("planted:n=n,k=sqrt(n)", 65536)
    assert pool.has_capacity(small, [small])
    assert pool.has_capacity(small, [large])
    assert not pool.has_capacity(large, [large])
    assert not pool.has_capacity(small, [small, small])


def test_low_memory_starts_only_one_worker(monkeypatch):
    started, start_worker = [], pools.LocalPool._start_worker
    monkeypatch.setattr(host_memory, "get_free_bytes", lambda: 2**20)
    monkeypatch.setattr(pools.LocalPool, "_start_worker", lambda pool: started.append(pool) or start_worker(pool))
    rows = spacebound.sweep("classic/edges", "cycle:n=5", seeds=4, jobs=4, engine="reference")
    assert ([row["output"] for row in rows], len(started)) == (["5"] * 4, 1)


@pytest.mark.parametrize(("spec", "n"), [("gnp:n=n", 8192), ("regular:n=n,d=8", 10**5), ("gnp:n=n,p=8/n", 10**5)])
def test_input_size_estimate_is_close_to_the_measured_peak(spec, n):
    tracemalloc.start()
    try:
        spacebound.generate(spec, {"n": n})
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes / 2 <= memory.estimate_input_bytes(make_job(spec, n)) <= 4 * peak_bytes
