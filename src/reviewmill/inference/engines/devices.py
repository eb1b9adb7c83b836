"""The cores and GPUs that this process may use."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec

from reviewmill.errors import ReviewmillError, needing_extra
from reviewmill.settings.models import Device

_GPU_EXTRA = ("torch", "transformers", "safetensors", "onnx")

log = logging.getLogger(__name__)


class DeviceError(ReviewmillError):
    """The hardware or its driver failed. No review is to blame, and the process can score no more."""


def core_count() -> int:
    """The cores that affinity and a container's CPU limit leave to this process."""
    import loky

    return int(loky.cpu_count())


def gpu_count(device: Device) -> int:
    """How many GPUs the setting puts to work. torch is imported only where there may be one."""
    if device == "cpu" or (device == "auto" and not (shutil.which("nvidia-smi") and find_spec("torch"))):
        return 0

    with trying_gpu(device):
        if absent := [name for name in _GPU_EXTRA if not find_spec(name)]:
            raise ModuleNotFoundError(name=absent[0])

        import torch

        if not torch.cuda.is_available():  # The count alone includes GPUs whose driver is too old.
            raise DeviceError("torch finds no GPU that it can use, for want of a driver or of a CUDA build.")
        return torch.cuda.device_count()
    return 0


def gpu_memory(number: int) -> int:
    """All the bytes of one of those GPUs. To ask how many are free would take some of them."""
    import torch

    return int(torch.cuda.get_device_properties(number).total_memory)


@contextmanager
def trying_gpu(device: Device) -> Iterator[None]:
    """If the block cannot start the GPU, `auto` says so and goes on after the block, and `cuda` stops."""
    try:
        with needing_extra("gpu", "It"):
            yield
    except (ReviewmillError, RuntimeError, ImportError, OSError) as error:
        problem = f"The GPU cannot be used. {first_line(error)}."
        if device == "cuda":
            raise DeviceError(f"{problem} Put that right, or use --device cpu.") from error
        _warn_once(f"{problem} Going on with the CPU, as --device cpu would.")


def first_line(error: Exception) -> str:
    """CUDA's errors go on with advice for torch's own developers."""
    return str(error).strip().partition("\n")[0].rstrip(".")


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
