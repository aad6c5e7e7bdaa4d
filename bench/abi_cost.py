"""One pass of a mean on the sphere through the ABI, beside the same kernel called directly."""

import subprocess
from pathlib import Path

import harness


def build(folder: Path) -> None:
    configure = [
        *("cmake", "-S", str(harness.ROOT / "bench/abi_cost_plugin"), "-B", str(folder)),
        f"-DCMAKE_PREFIX_PATH={harness.MANIFORK.parent.parent}",
        "-DCMAKE_BUILD_TYPE=Release",
    ]
    for command in (configure, ["cmake", "--build", str(folder)]):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def measure(folder: Path) -> None:
    rows = []
    for count, dim in ((10_000, 3), (1_000_000, 3), (100_000, 100), (10_000, 1000)):
        data = {"generate": {"name": "von_mises_fisher", "rows": count, "dim": dim, "kappa": dim}}
        job = {"loss": "abi_cost", "data": data, "shards": 1}
        arguments = ["--threads", "1", "--plugins", str(folder)]
        metrics = harness.run(job, folder, arguments=arguments, repeats=1).result["metrics"]
        direct, abi = metrics["direct_seconds"], metrics["abi_seconds"]
        rows.append([count, dim, 1e3 * direct, 1e3 * abi, f"{abi / direct - 1:+.1%}"])
    header = ["rows", "columns", "direct, ms", "through the ABI, ms", "cost"]
    harness.print_table("The cost of the ABI, on one thread", header, rows)


def main(folder: Path) -> None:
    build(folder)
    measure(folder)
