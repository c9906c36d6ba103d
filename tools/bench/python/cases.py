"""One measurement, as an MPI job. The argument names it, and rank 0 prints its rate."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI
from mpi4py.futures import MPICommExecutor

import skipring

WORLD = MPI.COMM_WORLD
SMALL = {"step": 7, "energy": -1.5, "name": "cell"}
ARRAY = np.ones(1 << 17)
GIBIBYTES = ARRAY.nbytes / 2**30
JOBS = 5000


def timed(run: Callable[[], object], align: Callable[[], object] = WORLD.Barrier) -> float:
    """The seconds of a second run."""
    for _ in range(2):
        align()
        start = time.perf_counter()
        run()
    return time.perf_counter() - start


def flood(
    send: Callable[[skipring.Service], Callable[[], None]],
    take: Callable[[skipring.Message], object],
    count: int,
    burst: int,
) -> float:
    """Messages a second. Every rank sends `count`, and reads its inbox after each burst."""
    with skipring.Service() as service:
        inbox, send_one = service.inbox(), send(service)

        def run() -> None:
            for _ in range(count // burst):
                for _ in range(burst):
                    send_one()
                inbox.drain(take)
            for message in inbox.until_quiet():
                take(message)

        seconds = timed(run, lambda: service.quiesce().result())
        assert service.stats().messages_received == 2 * count * (service.size - 1)
    return count * WORLD.size / seconds


def objects() -> float:
    return flood(lambda service: lambda: service.broadcast(SMALL), lambda m: m.value, 200_000, 1000)


def objects_by_bcast() -> float:
    count = 50_000

    def run() -> None:
        for _ in range(count):
            for root in roots:
                WORLD.bcast(SMALL, root)

    roots = range(WORLD.size)
    return count * WORLD.size / timed(run)


def arrays() -> float:
    def take(message: skipring.Message) -> object:
        return np.frombuffer(message.data)

    return GIBIBYTES * flood(lambda service: lambda: service.broadcast_bytes(ARRAY), take, 1000, 1)


def pickled_arrays() -> float:
    rate = flood(lambda service: lambda: service.broadcast(ARRAY), lambda m: m.value, 500, 1)
    return GIBIBYTES * rate


def job(number: int) -> int:
    """100 µs of the thread's own processor time, so that losing the core gains it nothing."""
    end = time.thread_time_ns() + 100_000
    while time.thread_time_ns() < end:
        pass
    return number


def pool() -> float:
    with skipring.Service() as service:
        work: skipring.WorkPool[int, int]
        work = skipring.WorkPool(service, "jobs", lambda number, pool: pool.add(job(number)))

        def run() -> None:
            assert work.run(range(JOBS)) == sum(range(JOBS))

        return JOBS / timed(run, lambda: service.quiesce().result())


def pool_by_executor() -> float:
    """An MPIPoolExecutor whose workers are the other ranks, as not every MPI can spawn them."""
    executor: Any
    with MPICommExecutor() as executor:
        if executor is None:
            return 0

        def run() -> None:
            assert sum(executor.map(job, range(JOBS))) == sum(range(JOBS))

        return JOBS / timed(run, lambda: None)


if __name__ == "__main__":
    rate = globals()[sys.argv[1]]()
    if WORLD.rank == 0:
        print(rate)
