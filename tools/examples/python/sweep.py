"""A parameter sweep on the work pool, which loses a rank and misses no result.

    tools/run python tools/examples/python/sweep.py

For each growth rate of the logistic map it finds the Lyapunov exponent, which is positive where the
map is chaotic. One rank kills itself on the way, and the others run again what it had not secured.
"""

import argparse
import math
import os
import signal

import skipring

Results = list[tuple[int, float]]


def rate_of(point: int, points: int) -> float:
    return 3 + (point + 0.5) / points


def lyapunov_exponent(rate: float, steps: int = 5000) -> float:
    x, total = 0.4, 0.0
    for _ in range(steps):
        x = rate * x * (1 - x)
        total += math.log(abs(rate * (1 - 2 * x)) or 1e-300)
    return total / steps


def main() -> None:
    parser = argparse.ArgumentParser(description="Sweeps the logistic map's rate from 3 to 4.")
    parser.add_argument("--points", type=int, default=1000)
    parser.add_argument("--kill", type=int, default=2, help="the rank that dies, or -1")
    parser.add_argument("--after", type=int, default=20, help="how many points it finishes first")
    arguments = parser.parse_args()
    done = 0

    def work(points: range, pool: skipring.PoolContext[range, Results]) -> None:
        nonlocal done
        if len(points) > 1:  # halves, so that a thief takes much at once
            pool.spawn(points[: len(points) // 2])
            pool.spawn(points[len(points) // 2 :])
            return
        if service.rank == arguments.kill and done == arguments.after:
            os.kill(os.getpid(), signal.SIGKILL)
        done += 1
        pool.add([(point, lyapunov_exponent(rate_of(point, arguments.points))) for point in points])

    with skipring.Service(survive_failures=True) as service:
        pool = skipring.WorkPool(service, "sweep", work, identity=Results())
        results = sorted(pool.run([range(arguments.points)]))
        if service.rank == arguments.kill:  # the others have left it too few points
            os.kill(os.getpid(), signal.SIGKILL)
        service.shutdown()  # settles who prints
        members = service.view.members
        if service.rank == members[0]:
            missing = arguments.points - len({point for point, _ in results})
            print(f"{len(results)} results, {missing} missing, on ranks {members}")
            if chaotic := [point for point, exponent in results if exponent > 0.01]:
                print(f"chaos begins at a rate of {rate_of(chaotic[0], arguments.points):.2f}")


if __name__ == "__main__":
    main()
