"""The work pool."""

import operator
from collections.abc import Callable, Iterable
from pickle import dumps, loads
from typing import Any, Generic, TypeVar

from . import _native
from ._errors import Errc, Error, check_callable, summary_of
from ._options import PROTOCOL
from ._service import Service
from ._toolkit import Stop

Job = TypeVar("Job")
Total = TypeVar("Total")

_NO_IDENTITY: Any = object()


class PoolContext(Generic[Job, Total]):
    """What a job is given. Only the job's thread may use it, and only until the job returns."""

    __slots__ = ("_native",)

    def __init__(self, native: _native.JobContext) -> None:
        self._native = native

    def spawn(self, job: Job, priority: int = 0) -> None:
        """Adds a job. A rank takes its highest priority first, and among equals the newest."""
        self._native.spawn(dumps(job, PROTOCOL), priority)

    def add(self, amount: Total) -> None:
        """Adds to the total of the run."""
        self._native.add(dumps(amount, PROTOCOL))


def _fold(combine: Callable[[Total, Total], Total], pickles: list[bytes]) -> Total:
    """By halves, so that joining lists does not take quadratic time."""
    if len(pickles) == 1:
        amount: Total = loads(pickles[0])
        return amount
    half = len(pickles) // 2
    return combine(_fold(combine, pickles[:half]), _fold(combine, pickles[half:]))


class WorkPool(Generic[Job, Total]):
    """Runs jobs that spawn jobs on all ranks, which steal from each other.

    With `survive_failures`, a dead rank's jobs run again, and the total counts each exactly once.

    Args:
        service: The constructor does not wait.
        name: Pools of one name on different ranks form one.
        work: `work(job, pool)` runs one job, and may call `pool.spawn` and `pool.add`.
        identity: What the total starts from. Without it, the total is just what was added, and 0 if
            nothing was.
        combine: Joins two totals, in any order and grouping. It gets copies, which it may change.
        threads: How many run jobs on each rank; the caller of `run()` is one of them.
        stop: Once it is requested, no further job starts.
    """

    def __init__(
        self,
        service: Service,
        name: str,
        work: Callable[[Job, PoolContext[Job, Total]], object],
        *,
        identity: Total = _NO_IDENTITY,
        combine: Callable[[Total, Total], Total] = operator.add,
        threads: int = 1,
        stop: Stop | None = None,
    ) -> None:
        check_callable(f"the work of the WorkPool {name!r}", work)
        check_callable(f"the combine of the WorkPool {name!r}", combine)
        self._name = name
        self._combine = combine
        self._start = [] if identity is _NO_IDENTITY else [dumps(identity, PROTOCOL)]
        # The library only borrows these three.
        self._stop = stop
        self._work = lambda job, context: work(job, PoolContext(context))
        self._fold = lambda pickles: dumps(_fold(combine, pickles), PROTOCOL)
        flag = None if stop is None else stop._native
        self._native = _native.Pool(service._native, name, self._work, self._fold, threads, flag)

    def run(self, roots: Iterable[Job]) -> Total:
        """Collective, waits. All ranks pass the same roots, and get the same total.

        If a job raises, this raises `aborted` on every rank, with that job's traceback.
        """
        amounts = self._start + self._native.run([dumps(root, PROTOCOL) for root in roots])
        try:
            return _fold(self._combine, amounts or [dumps(0)])
        except Exception as error:
            text = f'WorkPool "{self._name}": combining the totals threw: {summary_of(error)}'
            raise Error(Errc.aborted, text) from error
