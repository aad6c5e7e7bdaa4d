"""What the numpy programs share: blocks of rows on all cores, and an accelerated iteration."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from harness import Array

ACCURACY = 1e-8
BLOCK_BYTES = 4e6  # Small enough to stay in cache, and large enough to hide the interpreter.

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@cache
def blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


@contextmanager
def workers() -> Iterator[Mapper]:
    """A map on BLAS's threads. numpy leaves batched LAPACK and elementwise work to one."""
    threads = blas().info()[0]["num_threads"]
    with blas().limit(limits=1):
        yield pool(threads).map


def blocks(rows: Array, bytes_a_row: int = 0) -> list[Array]:
    """`bytes_a_row` is that of the work on a row, where it is more than the row."""
    size = len(rows) * max(bytes_a_row, rows[0].nbytes)
    return np.array_split(rows, 2 * int(np.ceil(size / BLOCK_BYTES / 2)))


def block_sum(term: Callable[[Array], Array], rows: Array, bytes_a_row: int = 0) -> Array:
    with workers() as spread:
        return np.asarray(sum(spread(term, blocks(rows, bytes_a_row))))


def fixed_point(
    step: Callable[[Array], Array], x: Array, project: Callable[[Array], Array]
) -> Array:
    """The zero of `step`, by Anderson's acceleration of x <- project(x + step(x))."""
    steps: list[Array] = []
    targets: list[Array] = []
    for _ in range(100):
        steps.append(step(x).ravel())
        targets.append(x.ravel() + steps[-1])
        mix = np.linalg.lstsq(np.diff(steps[-5:], axis=0).T, steps[-1])[0]
        x = project((targets[-1] - mix @ np.diff(targets[-5:], axis=0)).reshape(x.shape))
        # The next step is foreseen from the last two, which saves the pass that would confirm it.
        sizes = [np.linalg.norm(one) for one in steps[-2:]]
        if sizes[-1] ** 2 <= ACCURACY * sizes[0]:
            break
    return x
