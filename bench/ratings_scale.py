"""Matrix completion at the Netflix Prize's size on 1 and 4 ranks, and at other ranks on W3."""

from pathlib import Path

import harness
import ratings


def main(folder: Path) -> None:
    job = ratings.job(**{"lambda": 2.5})
    rows: list[list[object]] = []

    def measure(name: str, count: int, rank: int, ranks: int = 1) -> None:
        run = harness.run(job | {"manifold": {"rank": rank}}, folder, ranks, repeats=1)
        memory = sum(run.peak_megabytes) * 1e6 / count
        rows.append([name, rank, run.solve_seconds, run.result["rounds"], memory])

    ratings.write_data(folder, ratings.ROWS, 48_000)
    for rank in (2, 10, 20, 50, 100):
        measure("W3", ratings.ROWS, rank)
    ratings.write_data(folder, 10**8, 480_189)
    measure("Netflix size", 10**8, 10)
    measure("Netflix size, 4 processes", 10**8, 10, ranks=4)
    harness.print_table("Ratings", ["", "rank", "solve, s", "rounds", "peak bytes a rating"], rows)
