"""The bound that memory and arithmetic set. As a program, it prints this machine's two speeds."""

import os
import sys
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

import harness

CORES = len(os.sched_getaffinity(0))
# OpenBLAS's kernels that keep to the instructions of a lower CPU level.
KERNELS = {"baseline": "Nehalem", "x86-64-v3": "Haswell"}


@dataclass(frozen=True)
class Work:
    """What a job cannot avoid, over all its passes."""

    bytes: float
    flops: float = 0

    def seconds(self, threads: int, level: str) -> float:
        bytes_a_second, flops_a_second = speeds(threads, level)
        return max(self.bytes / bytes_a_second, self.flops / flops_a_second)


@cache
def speeds(threads: int, level: str) -> tuple[float, float]:
    """Bytes and flops a second. OpenBLAS takes its settings as it loads, so a child measures."""
    settings = [f"PYTHONPATH={harness.ROOT / 'bench'}", f"OPENBLAS_NUM_THREADS={threads}"]
    if level:  # Older kernels overrun their buffers if they size them by a newer CPU's cache.
        settings += [f"OPENBLAS_CORETYPE={KERNELS[level]}", "OPENBLAS_L2_SIZE=512"]
    reading, multiplying = map(
        float, harness.call("env", *settings, sys.executable, "-P", __file__).split()
    )
    return speeds(threads, "")[0] if level else reading, multiplying


if __name__ == "__main__":
    tall, square = np.ones((500_000, 100)), np.ones((1500, 1500))
    print(tall.nbytes / harness.best_of(partial(np.dot, tall, tall[0]), 50)[0])
    print(2 * 1500**3 / harness.best_of(partial(np.dot, square, square))[0])
