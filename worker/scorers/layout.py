"""Shares this machine's cores and GPUs among the scoring processes."""

import os

from reviewmill.inference.devices import core_count, gpu_count
from reviewmill.settings import Settings
from reviewmill.worker.scorers.scorer import Scorer

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


def lay_out(settings: Settings) -> list[Scorer]:
    """The scorers that fit, none of them started."""
    cores = core_count()
    gpus = _gpus(settings)
    processes = settings.processes or len(gpus) or max(1, cores // (settings.threads or 1))
    threads = settings.threads or max(1, cores // processes)

    own = settings.model_copy(update={"threads": threads})
    environment = dict.fromkeys(_THREAD_VARIABLES, str(threads))
    return [
        Scorer(own, environment | ({"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {}))
        for number in range(processes)
    ]


def _gpus(settings: Settings) -> list[str]:
    count = gpu_count(settings.device)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (visible.split(",") if visible else [str(number) for number in range(count)])[:count]
