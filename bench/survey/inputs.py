"""The survey's files, each made when a case first asks for it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness
from harness import Array

NUMBERS = 24_000_000  # In a large input: six times what the largest cache holds.
FEWEST_ROWS = 400


@dataclass(frozen=True)
class Inputs:
    folder: Path
    scale: float

    def scaled(self, factor: float) -> "Inputs":
        return Inputs(self.folder, self.scale * factor)

    def rows(self, at_full_size: float) -> int:
        return max(FEWEST_ROWS, round(at_full_size * self.scale))

    def file(self, name: str, write: Callable[[Path], object]) -> Path:
        path = self.folder / re.sub(r"[^\w.]+", "_", f"{self.scale:g} {name}")
        if not path.exists():
            write(path)
        return path

    def generated(self, kind: str, rows: float, **options: object) -> Path:
        options["rows"] = self.rows(rows)
        name = f"{kind} {options}.npy"
        return self.file(name, lambda path: harness.generate(kind, path, **options))

    def derived(self, name: str, source: Path, change: Callable[[Array], Array]) -> Path:
        name = f"{source.stem} {name}.npy"
        return self.file(name, lambda path: np.save(path, change(np.load(source))))


def shape_of(path: Path) -> tuple[int, ...]:
    return tuple(np.load(path, mmap_mode="r").shape)
