"""Runs each case beside its baseline, in turns, and prints the medians as a table."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

JOB_SECONDS = 100e-6
UNITS = {"M/s": 1e6, "k/s": 1e3, "GiB/s": 1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mpiexec")
    parser.add_argument("arrays", help="the program of arrays.cpp")
    parser.add_argument("--rounds", type=int, default=9)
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
    executor = max("executor", "executor + 1", key=lambda name: median(rates[name]))
    pool_target = min(3, 0.9 * cores / JOB_SECONDS / median(rates[executor]))

    def row(work: str, own: str, baseline: str, other: str, unit: str, least: float) -> None:
        # Round by round, because the machine's speed may change between rounds.
        ratios = [ours / theirs for ours, theirs in zip(rates[own], rates[other], strict=True)]
        verdict = "met" if median(ratios) >= least else "MISSED"
        ours, theirs = (f"{median(rates[name]) / UNITS[unit]:.3g} {unit}" for name in (own, other))
        spread = f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
        target = f">= {least:.2f}x, {verdict}" if least else ""
        print("|", " | ".join([work, ours, baseline, theirs, spread, target]), "|")

    print("| Work | Median | Baseline | Its median | Ratio | Target |\n|---|--:|---|--:|--:|---|")
    row("flood of small objects", "objects", "`comm.bcast`", "bcast", "M/s", 3)
    row("flood of 1 MiB arrays, as bytes", "arrays", "C++", "C++", "GiB/s", 1 / 1.2)
    row("the same, pickled", "pickled", "C++", "C++", "GiB/s", 0)
    row("pool of 100 µs jobs", "pool", "`MPIPoolExecutor`", executor, "k/s", pool_target)


if __name__ == "__main__":
    main()
