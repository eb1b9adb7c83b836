"""The cores and GPUs that this process may use."""

import shutil
from importlib.util import find_spec

from reviewmill.errors import ReviewmillError, needing_extra
from reviewmill.settings.models import Device


def core_count() -> int:
    """The cores that affinity and a container's CPU limit leave to this process."""
    import loky

    return int(loky.cpu_count())


def gpu_count(device: Device) -> int:
    """How many GPUs the setting puts to work. torch is imported only where there may be one."""
    if device == "cpu" or (device == "auto" and not (shutil.which("nvidia-smi") and find_spec("torch"))):
        return 0

    with needing_extra("gpu", "--device cuda"):
        import torch

    count = torch.cuda.device_count()
    if device == "cuda" and not count:
        raise ReviewmillError(
            "torch finds no GPU. Install NVIDIA's driver and a CUDA build of torch, or use --device cpu."
        )
    return count
