"""W3: matrix completion at rank 10 on 10^7 ratings, with 2% more held out."""

import shutil
from pathlib import Path

import numpy as np

import harness

ROWS = 10_000_000


def job(**options: object) -> harness.Result:
    return {
        "loss": {"name": "matrix_completion", "range": [1, 5], **options},
        "data": {"path": "train.npy"},
        "test": {"path": "test.npy"},
    }


def write_data(folder: Path, rows: int, users: int, **options: object) -> None:
    harness.generate("ratings", folder / "all.npy", rows=rows + rows // 50, users=users, **options)
    ratings = np.load(folder / "all.npy", mmap_mode="r")
    np.save(folder / "train.npy", ratings[:rows].astype(np.int32))
    np.save(folder / "test.npy", ratings[rows:].astype(np.int32))
    (folder / "all.npy").unlink()


def rsparse(
    folder: Path, strength: float, sweeps: int, rank: int = 10, repeats: int = 3
) -> tuple[float, float]:
    for name in ("train", "test"):
        np.load(folder / f"{name}.npy").tofile(folder / f"{name}.bin")
    script = Path(__file__).with_name("rsparse_fit.R")
    printed = harness.call("Rscript", script, folder, strength, sweeps, rank, repeats)
    seconds, rmse = printed.split()[-2:]
    return float(seconds), float(rmse)


def main(folder: Path) -> None:
    write_data(folder, ROWS, 48_000)
    runs = {
        "manifork, lambda = 2.5": harness.run(job(**{"lambda": 2.5}), folder, repeats=3),
        "manifork, lambda chosen": harness.run(job(), folder, repeats=2),
    }
    ours = runs["manifork, lambda = 2.5"].solve_seconds
    rows: list[list[object]] = []
    for name, run in runs.items():
        seconds, rmse = run.solve_seconds, run.result["metrics"]["test_rmse"]
        rows.append([name, seconds, seconds / ours, f"{rmse:.4f}", run.process_seconds])
    if shutil.which("Rscript"):
        seconds, rmse = rsparse(folder, 6, 6)
        rows.append(["rsparse, lambda = 6, 6 sweeps", seconds, seconds / ours, f"{rmse:.4f}", ""])
    else:
        print("R with rsparse is not installed, so it is left out")
    harness.print_table("W3", ["", "solve, s", "ratio", "test RMSE", "process, s"], rows)
