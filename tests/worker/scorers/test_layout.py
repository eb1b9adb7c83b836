import pytest

from reviewmill.settings import load_settings
from reviewmill.worker.scorers import layout


def lay_out(monkeypatch, *, cores, gpus=0, **settings):
    """Each process's threads and GPU."""
    monkeypatch.setattr(layout, "core_count", lambda: cores)
    monkeypatch.setattr(layout, "gpu_count", lambda device: gpus)
    monkeypatch.setattr(
        layout, "Scorer", lambda own, variables: (own.threads, variables.get("CUDA_VISIBLE_DEVICES"))
    )
    return layout.lay_out(load_settings(**settings))


@pytest.mark.parametrize(
    ("settings", "processes", "threads"),
    [({}, 8, 1), ({"threads": 3}, 2, 3), ({"processes": 2}, 2, 4), ({"threads": 16}, 1, 16)],
)
def test_threads_times_processes_fit_the_cores(monkeypatch, settings, processes, threads):
    assert lay_out(monkeypatch, cores=8, **settings) == [(threads, None)] * processes


def test_each_visible_gpu_gets_one_process(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")

    assert lay_out(monkeypatch, cores=8, gpus=2) == [(4, "5"), (4, "7")]
