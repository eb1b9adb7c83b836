from types import SimpleNamespace

import pytest

from reviewmill.settings import load_settings
from reviewmill.worker.score import sizing
from reviewmill.worker.score.sizing import GIGABYTE


@pytest.fixture
def size_for(monkeypatch):
    def size(*, cores, cards=(), memory=128, **settings):
        """Memory is in gigabytes, that of each card too."""
        monkeypatch.setattr(sizing, "core_count", lambda: cores)
        monkeypatch.setattr(sizing, "gpu_count", lambda device: len(cards))
        monkeypatch.setattr(sizing, "gpu_memory", lambda number: cards[number] * GIGABYTE)
        monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=memory * GIGABYTE))
        return sizing.size_for(load_settings(**settings))

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return size


@pytest.mark.parametrize(
    ("settings", "processes", "threads"),
    [({}, 8, 1), ({"threads": 3}, 2, 3), ({"processes": 2}, 2, 4), ({"threads": 16}, 1, 16)],
)
def test_threads_times_processes_fit_the_cores(size_for, settings, processes, threads):
    size = size_for(cores=8, **settings)

    assert (size.gpus, size.threads) == ((None,) * processes, threads)


@pytest.mark.parametrize(
    ("machine", "processes"),
    [
        ({"cores": 16, "cards": [79]}, 14),
        ({"cores": 16, "cards": [8]}, 2),
        ({"cores": 16, "cards": [2]}, 1),
        ({"cores": 16, "cards": [79], "memory": 9}, 4),
        ({"cores": 16, "cards": [79, 4]}, 2),
        ({"cores": 2, "cards": [24, 24]}, 2),
        ({"cores": 16, "cards": [8], "processes": 6}, 6),
    ],
)
def test_processes_share_a_gpu_as_far_as_cores_and_memory_allow(size_for, machine, processes):
    size = size_for(**machine)

    assert len(size.gpus) == processes
    assert size.batches_at_once > processes
    assert size.smallest_share == 500


def test_processes_take_the_visible_gpus_in_turn(size_for, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")

    assert size_for(cores=7, cards=[24, 24]).gpus == ("5", "7", "5", "7", "5")
