"""Best, Stop, Exchange and Remote.

No constructor waits. Objects of one name on different ranks form one, and a name serves one object
in a service's life.
"""

from __future__ import annotations

import enum
import threading
from collections.abc import Callable
from operator import attrgetter
from pickle import dumps
from types import TracebackType
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

from . import _native
from ._errors import Errc, Error, check_callable, choice_of
from ._native import Content, Message
from ._options import PROTOCOL
from ._results import Future, Inbox
from ._service import Service, is_failure

if TYPE_CHECKING:
    from typing_extensions import Buffer

Answer = TypeVar("Answer")

_serving = threading.local()


class Goal(enum.StrEnum):
    """Which end of the scores is the better one."""

    minimize = enum.auto()
    maximize = enum.auto()


class Entry(NamedTuple):
    """A score, the rank that offered it, and what it offered with it."""

    score: float
    origin: int
    witness: Content


class Best:
    """The best score that any rank has offered, with its witness.

    Among equal scores the lowest origin wins. After a quiesce or a pool's run, all ranks have the
    same entry. Scores are floats, or with `score_type=int` integers of 64 bits.
    """

    def __init__(
        self,
        service: Service,
        name: str,
        goal: Goal | str = Goal.minimize,
        *,
        score_type: type[float] | type[int] = float,
    ) -> None:
        if score_type not in (float, int):
            raise Error(Errc.invalid_argument, f"score_type is float or int, not {score_type!r}")
        native = _native.IntBest if score_type is int else _native.FloatBest
        self._service = service
        self._score_type = score_type
        self._maximizes = choice_of(Goal, goal) is Goal.maximize
        self._native = native(service._native, name, self._maximizes)
        self._listener: Callable[[Entry], object] | None = None
        self._tell = self._tell_listener  # one object, which the library borrows

    @property
    def bound(self) -> float:
        """The best score so far; without one, infinity or the end of the integers' range."""
        return self._native.bound()

    @property
    def current(self) -> Entry | None:
        """The best entry so far."""
        entry = self._native.current()
        return entry and Entry(entry[0], entry[1].origin, entry[1])

    def offer(self, score: float, witness: Any = None) -> bool:
        """Whether it has become this rank's entry. Does not wait. NaN is `invalid_argument`."""
        bound = self._native.bound()
        is_worse = score < bound if self._maximizes else score > bound
        return self.offer_bytes(score, b"" if is_worse else dumps(witness, PROTOCOL))

    def offer_bytes(self, score: float, witness: Buffer = b"") -> bool:
        """Like `offer()`, with raw bytes."""
        if self._score_type is float and isinstance(score, int) and float(score) != score:
            raise Error(Errc.invalid_argument, f"a float cannot hold {score}: use score_type=int")
        return self._native.offer(score, witness)

    def on_improved(self, function: Callable[[Entry], object] | None) -> None:
        """Sets a callback for each better entry, from any rank, beginning with the present one.

        It skips entries that are superseded before it gets to run.
        """
        if function is not None:
            check_callable("on_improved", function)
        self._listener = function
        if function is not None:
            self._service._kept.add(self)
            self._native.on_improved(self._tell)

    def _tell_listener(self, score: float, witness: Content) -> None:
        if (listener := self._listener) is not None:
            listener(Entry(score, witness.origin, witness))


class Stop:
    """A flag that any rank may raise for all."""

    def __init__(self, service: Service, name: str) -> None:
        self._native = _native.Stop(service._native, name)

    @property
    def requested(self) -> bool:
        """Whether this rank knows of a request."""
        return self._native.requested()

    @property
    def reason(self) -> Content | None:
        """Its origin is the rank that asked; if several did, after a quiesce the lowest."""
        return self._native.reason()

    def request(self, reason: Any = None) -> None:
        """Raises the flag. Does not wait."""
        self._native.request(dumps(reason, PROTOCOL))

    def request_bytes(self, reason: Buffer) -> None:
        """Like `request()`, with raw bytes."""
        self._native.request(reason)


class Exchange:
    """Shares what is useful but may be lost, such as migrants or learnt clauses.

    In each `period`, the cheapest items of the whole job that fit `budget_bytes` reach all ranks
    that have not shared them. Both options are the same on all ranks.
    """

    def __init__(
        self, service: Service, name: str, *, budget_bytes: int = 64 << 10, period: float = 0.1
    ) -> None:
        self._native = _native.Exchange(service._native, name, budget_bytes, period)

    def share(self, item: Any, cost: int = 0) -> None:
        """Does not wait. `cost` is from 0 to 2**32 - 1. An item over the budget is `too_large`."""
        self.share_bytes(dumps(item, PROTOCOL), cost)

    def share_bytes(self, item: Buffer, cost: int = 0) -> None:
        """Like `share()`, with raw bytes."""
        if not 0 <= cost < 2**32:
            raise Error(Errc.invalid_argument, f"the cost is {cost}, and must be 0 to 2**32 - 1")
        self._native.share(item, cost)

    def inbox(self) -> Inbox[Message]:
        """The other ranks' items. If it is not read, it drops its oldest."""
        return Inbox(self._native.inbox())


class Remote(Generic[Answer]):
    """A function that any rank may call on any other.

    `handler(origin, *arguments)` is a callback of the service, and may start before the constructor
    returns. It gets one request at a time, in each caller's order. The object serves until
    `close()`, the end of its `with` block, or the service's shutdown. Outside of callbacks,
    requests wait while this rank is over the object's window.
    """

    def __init__(self, service: Service, name: str, handler: Callable[..., Answer]) -> None:
        check_callable(f"the handler of the Remote {name!r}", handler)

        def serve(origin: int, arguments: tuple[Any, ...], answers: bool) -> bytes | None:
            _serving.remote = self
            try:
                answer = handler(origin, *arguments)
            finally:
                _serving.remote = None
            return dumps(answer, PROTOCOL) if answers else None

        self._service = service
        self._name = name
        self._serve = serve
        self._is_closed = False
        self._native = _native.Remote(service._native)
        service._kept.add(self)
        self._native.open(name, serve)

    @staticmethod
    def current() -> Remote[Any]:
        """Inside a handler, its object, even before the constructor has returned."""
        remote: Remote[Any] | None = getattr(_serving, "remote", None)
        if remote is None:
            raise Error(Errc.invalid_argument, "Remote.current() works only inside a handler")
        return remote

    def _pickled(self, arguments: tuple[Any, ...]) -> bytes:
        if self._is_closed:
            raise Error(Errc.closed, f"the Remote {self._name!r} is closed")
        return dumps(arguments, PROTOCOL)

    def call(self, rank: int, *arguments: Any) -> Future[Answer]:
        """The future raises `aborted` if the handler raises, and `rank_lost` if the rank dies."""
        return Future(self._native.call(rank, self._pickled(arguments)), attrgetter("value"))

    def post(self, rank: int, *arguments: Any) -> None:
        """There is no answer: if the handler raises, the service fails."""
        self._native.post(rank, self._pickled(arguments))

    def post_all(self, *arguments: Any) -> None:
        """Posts to every member, this one too."""
        self._native.post_all(self._pickled(arguments))

    def close(self) -> None:
        """Collective, waits. Serves until all members have closed it and nothing is in flight."""
        if self._service.is_calling:
            raise Error(Errc.would_deadlock, f"a callback cannot close the Remote {self._name!r}")
        self._close(unwinds=False)

    def _close(self, unwinds: bool) -> None:
        self._native.close(unwinds)
        self._is_closed = True
        self._service._kept.discard(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if is_failure(exception):
            self._close(unwinds=True)
        else:
            self.close()
