"""Hosts in network namespaces of this machine, joined by a bridge that leads nowhere else."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

SUBNET = "198.18.0"  # Set aside for benchmarks. It exists only inside the namespaces.
LONGEST_RUN_SECONDS = 300

# Stands in for ssh. A host has its own name, and sees only its own files in the folder "data".
AGENT = """#!/bin/sh
index=$((${{1##*.}} - 1))
shift
exec ip netns exec {prefix}$index unshare --uts sh -c \\
  "hostname host$index && mount --bind {folder}/host$index {folder}/data && $*"
"""


def call(command: str) -> str:
    return subprocess.run(shlex.split(command), check=True, capture_output=True, text=True).stdout


@dataclass
class Testbed:
    folder: Path
    prefix: str
    hosts: int

    @property
    def hub(self) -> str:
        return f"{self.prefix}hub"

    def mpirun(self, command: Sequence[str]) -> str:
        """Runs one rank on each host, over TCP, and returns what they printed."""
        settings = {
            "plm_rsh_agent": str(self.folder / "agent"),
            "plm_rsh_no_tree_spawn": "1",
            "pml": "ob1",
            "btl": "self,tcp",
            "btl_tcp_if_include": f"{SUBNET}.0/24",
            "oob_tcp_if_include": f"{SUBNET}.0/24",
            # The hosts share this machine's cores with the programs that delay their packets.
            "mpi_yield_when_idle": "1",
            "rtc": "^hwloc",
        }
        words = ["ip", "netns", "exec", self.hub, "mpirun", "--allow-run-as-root"]
        words += ["--timeout", str(LONGEST_RUN_SECONDS), "--bind-to", "none"]
        words += ["--host", ",".join(f"{SUBNET}.{index + 1}" for index in range(self.hosts))]
        for name, value in settings.items():
            words += ["--mca", name, value]
        done = subprocess.run([*words, *command], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"mpirun ended with status {done.returncode}: {done.stderr}")
        return done.stdout

    def round_trip_seconds(self) -> float:
        """The median of some pings from the first host to the second."""
        replies = call(f"ip netns exec {self.prefix}0 ping -n -c 11 -i 0.05 -w 10 {SUBNET}.2")
        times = sorted(float(text) for text in re.findall(r"time=([\d.]+)", replies))
        return times[len(times) // 2] / 1000

    def bytes_received(self) -> list[int]:
        links = [call(f"ip -n {self.prefix}{k} -s -j link show eth0") for k in range(self.hosts)]
        return [int(json.loads(link)[0]["stats64"]["rx"]["bytes"]) for link in links]


def remove_namespace(name: str) -> None:
    # Whatever runs in it was started by this module.
    for process in call(f"ip netns pids {name}").split():
        with suppress(ProcessLookupError):
            os.kill(int(process), signal.SIGKILL)
    call(f"ip netns delete {name}")


def delay_link(bed: Testbed, index: int, milliseconds: float) -> subprocess.Popen[bytes]:
    """Passes a host's link through wirefilter, which needs no netem in the kernel."""
    ip = f"ip -n {bed.hub}"
    call(f"{ip} link add near{index} up type bridge")
    call(f"{ip} link set port{index} master near{index}")
    for tap, bridge in ((f"inner{index}", f"near{index}"), (f"outer{index}", "switch")):
        call(f"{ip} tuntap add {tap} mode tap")
        call(f"{ip} link set {tap} master {bridge} up")
    inside = ["ip", "netns", "exec", bed.hub]
    socket = bed.folder / f"{bed.prefix}{index}"
    quiet = subprocess.DEVNULL
    switch = ["vde_switch", "--daemon", "--hub", "--tap", f"inner{index}", "--sock", str(socket)]
    subprocess.run([*inside, *switch], check=True, stdin=quiet, stdout=quiet, stderr=quiet)
    wire = ["wirefilter", "-v", f"{socket}:tap://outer{index}", "-d", str(milliseconds)]
    # It ends when its standard input does.
    return subprocess.Popen([*inside, *wire], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)


@contextmanager
def hosts(folder: Path, count: int, delay_ms: float) -> Iterator[Testbed]:
    """Host k sees folder/host{k} as folder/data. The delay is one way, from host to host."""
    bed = Testbed(folder, f"manifork-{os.getpid()}-{delay_ms:g}ms-", count)
    (folder / "data").mkdir(exist_ok=True)
    (folder / "agent").write_text(AGENT.format(prefix=bed.prefix, folder=folder))
    (folder / "agent").chmod(0o755)
    with ExitStack() as cleanup:
        for name in [bed.hub, *(f"{bed.prefix}{index}" for index in range(count))]:
            call(f"ip netns add {name}")
            cleanup.callback(remove_namespace, name)
            call(f"ip -n {name} link set lo up")
        call(f"ip -n {bed.hub} link add switch up type bridge")
        call(f"ip -n {bed.hub} address add {SUBNET}.254/24 dev switch")
        for index in range(count):
            host = f"{bed.prefix}{index}"
            call(f"ip -n {bed.hub} link add port{index} type veth peer name eth0 netns {host}")
            call(f"ip -n {bed.hub} link set port{index} master switch up")
            call(f"ip -n {host} address add {SUBNET}.{index + 1}/24 dev eth0")
            call(f"ip -n {host} link set eth0 up")
            if delay_ms > 0:  # A packet crosses two links.
                wire = cleanup.enter_context(delay_link(bed, index, delay_ms / 2))
                cleanup.callback(wire.terminate)
        time.sleep(1)  # For the links to come up.
        yield bed
