"""Cases of each kind of file that manifork reads."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import polars
import scipy.io

from harness import Array, Result
from survey.case import Case, Peer, Recipe, command_line, job_on, timed
from survey.inputs import NUMBERS, Inputs
from survey.machine import Work
from survey.models import rating_files

Writer = Callable[[Path, Array], object]


def mean(rows: Array) -> Array:
    return np.ones(len(rows), rows.dtype) @ rows / len(rows)


def write_csv(path: Path, rows: Array) -> None:
    polars.DataFrame(rows).write_csv(path)


def write_spreadsheet(path: Path, rows: Array) -> None:
    """Quoted ids, semicolons, decimal commas and CRLF."""
    frame = polars.DataFrame(rows).with_columns(id=polars.format("site; {}", polars.row_index()))
    frame.write_csv(
        path, separator=";", decimal_comma=True, line_terminator="\r\n", float_precision=4
    )


def write_gzip(path: Path, rows: Array) -> None:
    path.write_bytes(gzip.compress(polars.DataFrame(rows).write_csv(float_precision=6).encode(), 1))


def write_hdf5(path: Path, rows: Array, compression: str | None = None) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("rows", data=rows, compression=compression)


def csv_mean(path: Path, separator: str = ",") -> Array:
    frame = polars.read_csv(path, separator=separator, decimal_comma=separator == ";")
    return np.array(frame.select(polars.exclude("id").mean()).row(0))


def npy_mean(path: Path) -> Array:
    return mean(np.load(path, mmap_mode="r"))


def hdf5_mean(path: Path) -> Array:
    with h5py.File(path) as file:
        return mean(file["rows"][:])


def table(
    name: str,
    numbers: float,
    write: Writer,
    peer: str,
    read: Callable[[Path], Array],
    inputs: Inputs,
) -> Case:
    """Reading a file and taking its mean, since a mapped file is not read until it is used."""
    source = inputs.generated("decaying_spectrum", numbers / 37, dim=37, offset=1)
    path = inputs.file(name, lambda path: write(path, np.load(source)))
    job = job_on(path, "frechet", manifold="euclidean")
    if write is write_spreadsheet:
        job["data"]["id"] = "id"
    peers = [Peer(peer, lambda _: timed(partial(read, path)))]
    work = Work(path.stat().st_size)
    tolerance = 1e-3 if "float32" in name else 1e-12  # The peer adds floats as floats.
    return Case(
        job, lambda _: work, peers, tolerance=tolerance, clock=partial(command_line, part="total")
    )


def write_lines(path: Path, ratings: Array, pattern: str, top: str = "") -> None:
    frame = polars.DataFrame(ratings, ["user", "item", "rating"])
    line = polars.format(pattern, "user", "item", "rating")
    path.write_text(top + frame.select(line).write_csv(include_header=False, quote_style="never"))


def write_market(path: Path, ratings: Array) -> None:
    sizes = f"{ratings[:, 0].max()} {ratings[:, 1].max()} {len(ratings)}"
    write_lines(
        path, ratings, "{} {} {}", f"%%MatrixMarket matrix coordinate integer general\n{sizes}\n"
    )


def write_netflix(path: Path, ratings: Array) -> None:
    frame = polars.DataFrame(ratings, ["user", "item", "rating"])
    lines = polars.format("{},{},2005-09-06\n", "user", "rating").str.join("")
    path.write_text(
        "".join(f"{item}:\n{text}" for item, text in frame.group_by("item").agg(lines).rows())
    )


def read_fields(path: Path, separator: str, columns: list[int]) -> int:
    return len(polars.read_csv(path, separator=separator, has_header=False, columns=columns))


def read_netflix(path: Path) -> int:
    schema = {"user": polars.String, "rating": polars.Int8, "date": polars.String}
    user, is_title = polars.col("user"), polars.col("rating").is_null()
    lines = polars.scan_csv(path, has_header=False, schema=schema, skip_rows=1)
    item = polars.when(is_title).then(user.str.head(-1).cast(int, strict=False)).forward_fill()
    rated = lines.with_columns(item=item).filter(~is_title)
    return len(rated.select(user.cast(int), "item", "rating").collect())


def rated(name: str, write: Writer, peer: str, read: Callable[[Path], int], inputs: Inputs) -> Case:
    """Reading alone. The peers take ids as integers, where manifork also numbers them."""
    path = inputs.file(name, lambda path: write(path, np.load(rating_files(inputs) / "train.npy")))
    job = job_on(path, {"name": "matrix_completion", "lambda": 5}, manifold={"rank": 1})
    peers = [Peer(peer, lambda _: timed(lambda: np.array(read(path))))]
    work = Work(path.stat().st_size)

    def count(result: Result) -> Array:
        return np.array(result["rows"])

    return Case(
        job,
        lambda _: work,
        peers,
        answer=count,
        tolerance=0,
        clock=partial(command_line, part="load"),
    )


CASES: dict[str, Recipe] = {
    "read csv": partial(table, "plain.csv", 6e6, write_csv, "polars", csv_mean),
    "read csv, ids and decimal commas": partial(
        table, "sheet.csv", 6e6, write_spreadsheet, "polars", partial(csv_mean, separator=";")
    ),
    "read csv.gz": partial(table, "rows.csv.gz", 6e6, write_gzip, "polars", csv_mean),
    "read npy": partial(table, "c.npy", NUMBERS, np.save, "numpy", npy_mean),
    "read npy, Fortran order": partial(
        table,
        "f.npy",
        NUMBERS,
        lambda path, rows: np.save(path, np.asfortranarray(rows)),
        "numpy",
        npy_mean,
    ),
    "read npy, float32": partial(
        table,
        "float32.npy",
        NUMBERS,
        lambda path, rows: np.save(path, rows.astype(np.float32)),
        "numpy",
        npy_mean,
    ),
    "read HDF5": partial(table, "plain.h5", NUMBERS, write_hdf5, "h5py", hdf5_mean),
    "read HDF5, compressed": partial(
        table, "packed.h5", 6e6, partial(write_hdf5, compression="gzip"), "h5py", hdf5_mean
    ),
    "read ratings csv": partial(
        rated,
        "ratings.csv",
        partial(write_lines, pattern="{},{},{}"),
        "polars",
        partial(read_fields, separator=",", columns=[0, 1, 2]),
    ),
    "read MovieLens": partial(
        rated,
        "ratings.dat",
        partial(write_lines, pattern="{}::{}::{}::978300760"),
        "polars",
        partial(read_fields, separator=":", columns=[0, 2, 4]),
    ),
    "read Matrix Market": partial(
        rated,
        "ratings.mtx",
        write_market,
        "SciPy",
        lambda path: scipy.io.mmread(path, spmatrix=False).nnz,
    ),
    "read Netflix": partial(rated, "netflix.txt", write_netflix, "polars", read_netflix),
}
