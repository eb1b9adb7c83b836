"""Shares this machine's cores and GPUs among scoring processes."""

import os
from dataclasses import dataclass

import psutil

from reviewmill.inference.engines.devices import core_count, gpu_count, gpu_memory
from reviewmill.settings import Settings

GIGABYTE = 2**30

# A GPU is fed by several processes, because each spends most of its time tokenizing and decoding.
CARD_MEMORY_EACH = 3 * GIGABYTE
HOST_MEMORY_EACH = 2 * GIGABYTE
CORES_LEFT_FREE = 2
"""For the supervisor, and for loading or the database."""

MOST_BATCHES_AT_ONCE = 32
"""Each may take a connection to the database."""


@dataclass(frozen=True)
class Sizing:
    gpus: tuple[str | None, ...]
    """That of each process, if it has one."""
    threads: int
    smallest_share: int
    """The fewest reviews that a process takes at once, if so many wait."""
    reviews_worth_a_process: int
    batches_at_once: int
    """Enough that every process has reviews to score while other batches are being written."""


def size_for(settings: Settings) -> Sizing:
    cores, gpus = core_count(), _gpus(settings)
    wanted = _processes_for_gpus(settings, cores, len(gpus)) if gpus else cores // (settings.threads or 1)
    processes = settings.processes or max(1, wanted)
    threads = settings.threads or max(1, cores // processes)
    being_written = 1 + processes // 8

    if not gpus:
        return Sizing(
            gpus=(None,) * processes,
            threads=threads,
            smallest_share=8,
            reviews_worth_a_process=64,
            batches_at_once=min(processes, 2) + being_written,
        )
    return Sizing(
        gpus=tuple(gpus[number % len(gpus)] for number in range(processes)),
        threads=threads,
        smallest_share=settings.batch_size,
        reviews_worth_a_process=settings.batch_size,
        batches_at_once=min(processes + 2 * being_written, MOST_BATCHES_AT_ONCE),
    )


def _processes_for_gpus(settings: Settings, cores: int, gpus: int) -> int:
    limits = (
        (cores - CORES_LEFT_FREE) // (settings.threads or 1),
        gpus * (min(map(gpu_memory, range(gpus))) // CARD_MEMORY_EACH),
        int(psutil.virtual_memory().available) // HOST_MEMORY_EACH,
        MOST_BATCHES_AT_ONCE,
    )
    return max(gpus, min(limits))


def _gpus(settings: Settings) -> list[str]:
    count = gpu_count(settings.device)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (visible.split(",") if visible else [str(number) for number in range(count)])[:count]
