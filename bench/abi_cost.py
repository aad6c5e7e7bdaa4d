"""One pass of a mean on the sphere through the ABI, beside the same kernel called directly."""

from pathlib import Path

import harness


def main(folder: Path) -> None:
    harness.build("abi_cost_plugin", folder)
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
