"""Runs each case beside its baseline, in turns, and prints the medians as a table."""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

JOB_SECONDS = 100e-6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mpiexec")
    parser.add_argument("arrays", help="the program of arrays.cpp")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    cores = len(os.sched_getaffinity(0))

    def case(ranks: int, name: str) -> list[str]:
        return [str(ranks), sys.executable, str(Path(__file__).with_name("cases.py")), name]

    jobs = {
        "objects": case(2, "objects"),
        "bcast": case(2, "objects_by_bcast"),
        "arrays": case(2, "arrays"),
        "C++": ["2", arguments.arrays],
        "pickled": case(2, "pickled_arrays"),
        "pool": case(cores, "pool"),
        # Its first rank only hands out jobs, so it may do better with one more.
        "executor": case(max(cores, 2), "pool_by_executor"),
        "executor + 1": case(cores + 1, "pool_by_executor"),
    }
    rates: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(arguments.rounds):
        for name, job in jobs.items():
            output = subprocess.check_output([arguments.mpiexec, "-n", *job], timeout=300)
            rates[name].append(float(output.split()[0]))
            print(f"{name}: {rates[name][-1]:.4g}", file=sys.stderr)
    median = {name: statistics.median(values) for name, values in rates.items()}
    executor = max(median["executor"], median["executor + 1"])
    pool_target = min(3, 0.9 * cores / JOB_SECONDS / executor)

    def row(work: str, own: float, baseline: str, other: float, unit: str, least: float) -> None:
        verdict = "met" if own / other >= least else "MISSED"
        target = f">= {least:.2f}x, {verdict}" if least else ""
        cells = work, f"{own:.3g} {unit}", baseline, f"{other:.3g} {unit}", f"{own / other:.2f}x"
        print("|", " | ".join([*cells, target]), "|")

    print("| Work | Median | Baseline | Its median | Ratio | Target |\n|---|--:|---|--:|--:|---|")
    bcast = median["bcast"] / 1e6
    row("flood of small objects", median["objects"] / 1e6, "`comm.bcast`", bcast, "M/s", 3)
    row("flood of 1 MiB arrays, as bytes", median["arrays"], "C++", median["C++"], "GiB/s", 1 / 1.2)
    row("the same, pickled", median["pickled"], "C++", median["C++"], "GiB/s", 0)
    pool, executor = median["pool"] / 1e3, executor / 1e3
    row("pool of 100 µs jobs", pool, "`MPIPoolExecutor`", executor, "k/s", pool_target)


if __name__ == "__main__":
    main()
