"""Setting up a process whose one job is to train."""

import ctypes
import platform
import warnings

import transformers

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4


def prepare_process() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    warnings.filterwarnings("ignore", category=FutureWarning)

    # Each step makes the same large tensors. Left alone, glibc hands their pages back every time.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_TRIM_THRESHOLD, -1)
        libc.mallopt(_MMAP_MAX, 0)
