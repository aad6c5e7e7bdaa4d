"""Reading a 200 MB numeric CSV beside polars, and a file ten times as large."""

from functools import partial
from pathlib import Path

import numpy as np
import polars

import harness

JOB = {"manifold": "euclidean", "loss": "frechet", "data": {"path": "rows.csv"}}
COLUMNS = 20


def write_rows(path: Path, rows: int, decimals: int | None) -> None:
    values = np.random.default_rng(0).normal(size=(rows, COLUMNS))
    polars.DataFrame(values).write_csv(path, float_precision=decimals)


def against_polars(folder: Path, name: str) -> list[object]:
    path = folder / "rows.csv"
    ours = harness.run(JOB, folder)
    seconds, frame = harness.best_of(partial(polars.read_csv, path))
    gap = np.abs(np.array(ours.result["estimate"]) - frame.to_numpy().mean(axis=0)).max()
    load = ours.result["seconds"]["load"]
    return [name, round(path.stat().st_size / 1e6), load, seconds, seconds / load, float(gap)]


def repeat_rows(path: Path, times: int) -> None:
    body = path.read_bytes().partition(b"\n")[2]
    with path.open("ab") as file:
        for _ in range(times - 1):
            file.write(body)


def growth(folder: Path) -> list[object]:
    run = harness.run(JOB, folder, repeats=3)
    megabytes = round((folder / "rows.csv").stat().st_size / 1e6)
    return [megabytes, run.result["seconds"]["load"], round(run.peak_megabytes[0])]


def main(folder: Path) -> None:
    rows = []
    for name, count, decimals in [("6 decimals", 1_050_000, 6), ("17 digits", 510_000, None)]:
        write_rows(folder / "rows.csv", count, decimals)
        rows.append(against_polars(folder, name))
    harness.print_table(
        f"Reading CSV, beside polars {polars.__version__}",
        ["numbers", "MB", "manifork, s", "polars, s", "ratio", "gap of the means"],
        rows,
    )
    small = growth(folder)
    repeat_rows(folder / "rows.csv", 10)
    harness.print_table("Growth", ["MB", "load, s", "peak, MB"], [small, growth(folder)])
