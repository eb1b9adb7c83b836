import pytest

from reviewmill.settings import load_settings
from reviewmill.worker.score import pool


def plan_processes(monkeypatch, *, cores, gpus=0, **settings):
    """Each process's threads and GPU."""
    monkeypatch.setattr(pool, "core_count", lambda: cores)
    monkeypatch.setattr(pool, "gpu_count", lambda device: gpus)
    monkeypatch.setattr(
        pool, "ScoringProcess", lambda own, variables: (own.threads, variables.get("CUDA_VISIBLE_DEVICES"))
    )
    return pool.plan_processes(load_settings(**settings))


@pytest.mark.parametrize(
    ("settings", "processes", "threads"),
    [({}, 8, 1), ({"threads": 3}, 2, 3), ({"processes": 2}, 2, 4), ({"threads": 16}, 1, 16)],
)
def test_threads_times_processes_fit_the_cores(monkeypatch, settings, processes, threads):
    assert plan_processes(monkeypatch, cores=8, **settings) == [(threads, None)] * processes


def test_each_visible_gpu_gets_one_process(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")

    assert plan_processes(monkeypatch, cores=8, gpus=2) == [(4, "5"), (4, "7")]
