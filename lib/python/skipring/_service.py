"""The service."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping
from pickle import dumps
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, Unpack

from mpi4py import MPI

from . import _native, _process
from ._errors import Errc, Error, summary_of
from ._native import Content, Message
from ._options import PROTOCOL, Route, SpawnOptions, Tuning, native_keywords
from ._records import Decision, Proposal, Stats, View, Vote
from ._results import Future, Inbox

if TYPE_CHECKING:
    from typing_extensions import Buffer


def is_failure(exception: BaseException | None) -> bool:
    """Whether a `with` block that ends with this has gone wrong."""
    if isinstance(exception, SystemExit):
        return exception.code not in (None, 0)
    return exception is not None and not isinstance(exception, GeneratorExit)


class Hold:
    """Until it is released, its rank counts as busy: no quiesce, quiet round or shutdown ends."""

    def __init__(self, native: _native.Hold) -> None:
        self._native = native

    def release(self) -> None:
        """Any thread may call it. The end of a `with` block and of the object do so too."""
        self._native.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()


class Service:
    """Rootless broadcast and agreement among the ranks of a communicator.

    The constructor is collective and waits; if it fails on one rank, it raises on all. Every method
    is thread-safe, and none is collective or waits unless it says so. A `with` block ends in
    `shutdown()`; if an exception leaves it, the service fails on every rank instead. A service
    that is never shut down lives until the process exits.

    Callbacks run on a thread of the service, and may start before the constructor returns. They
    may send and propose, but not wait. If one other than the judge raises, the service fails.

    Args:
        comm: The service works on its own duplicate of it.
        judge: Votes on each proposal, this rank's own too. If it raises, that is a veto.
        on_decision: Learns each outcome; approvals come in the same order on every rank.
        on_message: Handlers by channel, which get its messages instead of its inbox.
        keep_decisions: Also queue each decision in `decisions()`.
        callback_threads: How many callbacks may run at once. 0: only in `run_callbacks()`, and on
            the constructing thread while it waits in the service.
        executor: Is given each callback to run, like the `submit` of a `ThreadPoolExecutor`.
        route: How broadcasts travel. Must agree on all ranks.
        inbox_limit_bytes: An inbox with more than this unread makes its channel's senders wait.
        survive_failures: Go on when ranks die. Needs skipring-launch. Must agree on all ranks.
        spares: The communicator's last ranks stand by in the constructor. One that is never
            needed exits there, without `finally` or `atexit` code. Must agree on all ranks.
        on_view: Learns each view, the first too, at the same point among the approvals.
        save_state: Runs on one member when ranks join, and returns an object for them.
        load_state: Gets that object on a rank that joins, before its constructor returns.
        hand_over: Runs on a rank that `resize()` is about to remove, given the view to come.
        spawn: How `resize()` starts processes.
        save_directory: Where checkpoints, `Best` entries and pools are saved, for a later job.
        **tuning: See `Tuning`.
    """

    def __init__(
        self,
        comm: MPI.Comm = MPI.COMM_WORLD,
        *,
        judge: Callable[[Proposal], bool | Vote] | None = None,
        on_decision: Callable[[Decision], object] | None = None,
        on_message: Mapping[int, Callable[[Message], object]] | None = None,
        keep_decisions: bool = False,
        callback_threads: int = 1,
        executor: Callable[[Callable[[], None]], object] | None = None,
        route: Route | str = Route.automatic,
        inbox_limit_bytes: int | None = None,
        survive_failures: bool = False,
        spares: int = 0,
        on_view: Callable[[View], object] | None = None,
        save_state: Callable[[], Any] | None = None,
        load_state: Callable[[Any], object] | None = None,
        hand_over: Callable[[View], object] | None = None,
        spawn: SpawnOptions | None = None,
        save_directory: str | os.PathLike[str] | None = None,
        **tuning: Unpack[Tuning],
    ) -> None:
        given = {
            "judge": judge,
            "on_decision": on_decision,
            "on_message": on_message,
            "keep_decisions": keep_decisions,
            "callback_threads": callback_threads,
            "executor": executor,
            "route": route,
            "inbox_limit_bytes": inbox_limit_bytes,
            "survive_failures": survive_failures,
            "spares": spares,
            "on_view": on_view,
            "save_state": save_state,
            "load_state": load_state,
            "hand_over": hand_over,
            "spawn": spawn,
            "save_directory": save_directory,
            **tuning,
        }
        if not isinstance(comm, MPI.Comm):
            raise TypeError(f"a Service needs a communicator of mpi4py, not {comm!r}")
        _process.adopt_mpi()
        self._native = _native.Service()
        self._kept: set[object] = set()
        """What the library may call until it has shut down, and only borrows."""

        def make_keywords() -> dict[str, Any]:
            self._keywords = native_keywords(given)
            return self._keywords

        _process.flush_output()  # for a spare, which may exit in there
        _process.open_services.append(self)
        try:
            with _process.log_level_of_logger():
                self._native.start(comm.py2f(), make_keywords)
        finally:
            if not self._native.is_there():
                _process.open_services.remove(self)

    @staticmethod
    def current() -> Service:
        """Inside a callback, the service that runs it. Elsewhere, `invalid_argument`."""
        for service in _process.open_services.copy():
            if service._native.is_current():
                return service
        raise Error(Errc.invalid_argument, "Service.current() works only inside a callback")

    @property
    def is_calling(self) -> bool:
        """Whether this thread is inside a function that the service has called."""
        return self._native.is_calling()

    @property
    def rank(self) -> int:
        """This rank's number in the service."""
        return self._native.rank()

    @property
    def size(self) -> int:
        """The number of ranks, with those that died and were not replaced."""
        return self._native.size()

    @property
    def view(self) -> View:
        """The latest view that this rank has reached."""
        return self._native.view()

    def broadcast(self, value: Any, *, channel: int = 0, to_self: bool = False) -> None:
        """Sends a pickle of `value` to every other rank, and with `to_self` to this one.

        Waits while the channel (0 to 255) is over its window, except in a callback.
        """
        self._native.broadcast(dumps(value, PROTOCOL), channel, to_self, True)

    def broadcast_bytes(self, data: Buffer, *, channel: int = 0, to_self: bool = False) -> None:
        """Like `broadcast()`, with a copy of a buffer's raw bytes, in C order."""
        self._native.broadcast(data, channel, to_self, True)

    def send(self, rank: int, value: Any, *, channel: int = 0) -> None:
        """Sends a pickle of `value` to one rank, which may be this one. Waits like a broadcast."""
        self._native.send(rank, dumps(value, PROTOCOL), channel, True)

    def send_bytes(self, rank: int, data: Buffer, *, channel: int = 0) -> None:
        """Like `send()`, with raw bytes."""
        self._native.send(rank, data, channel, True)

    def try_broadcast(self, value: Any, *, channel: int = 0, to_self: bool = False) -> bool:
        """Like `broadcast()`, but returns False instead of waiting."""
        return self._native.broadcast(dumps(value, PROTOCOL), channel, to_self, False)

    def try_broadcast_bytes(self, data: Buffer, *, channel: int = 0, to_self: bool = False) -> bool:
        """Like `broadcast_bytes()`, but returns False instead of waiting."""
        return self._native.broadcast(data, channel, to_self, False)

    def try_send(self, rank: int, value: Any, *, channel: int = 0) -> bool:
        """Like `send()`, but returns False instead of waiting."""
        return self._native.send(rank, dumps(value, PROTOCOL), channel, False)

    def try_send_bytes(self, rank: int, data: Buffer, *, channel: int = 0) -> bool:
        """Like `send_bytes()`, but returns False instead of waiting."""
        return self._native.send(rank, data, channel, False)

    def flush(self) -> Future[None]:
        """Done once all that this rank has sent so far is in its receivers' inboxes."""
        return Future(self._native.flush())

    def inbox(self, channel: int = 0) -> Inbox[Message]:
        """What has arrived on a channel."""
        return Inbox(self._native.inbox(channel))

    def all_gather(self, value: Any) -> Future[list[Content]]:
        """Collective. Gives every member what all members passed, in rank order.

        After a death it has the dead rank's part on all survivors or on none.
        """
        return self.all_gather_bytes(dumps(value, PROTOCOL))

    def all_gather_bytes(self, data: Buffer) -> Future[list[Content]]:
        """Like `all_gather()`, with raw bytes."""
        return Future(self._native.all_gather(data))

    def submit_proposal(
        self, value: Any, *, key: str = "", timeout: float | None = None
    ) -> Future[Decision]:
        """Asks every rank's judge. An approved future is done after this rank's `on_decision`.

        Proposals with the same non-empty `key` are judged one after the other. One that is still
        undecided after `timeout` ends as `timed_out`.
        """
        return self.submit_proposal_bytes(dumps(value, PROTOCOL), key=key, timeout=timeout)

    def submit_proposal_bytes(
        self, data: Buffer, *, key: str = "", timeout: float | None = None
    ) -> Future[Decision]:
        """Like `submit_proposal()`, with raw bytes."""
        return Future(self._native.propose(data, key, timeout))

    def decisions(self) -> Inbox[Decision]:
        """Every decision, of all origins. Needs `keep_decisions`."""
        return Inbox(self._native.decisions())

    def run_callbacks(self) -> int:
        """With zero callback threads, runs the callbacks that are due and returns their number."""
        return self._native.run_callbacks()

    def hold(self) -> Hold:
        """Makes this rank count as busy, for work that other threads do."""
        return Hold(self._native.hold())

    def quiesce(self) -> Future[None]:
        """Collective. Done when every rank has called it, and what they began before is over."""
        return Future(self._native.quiesce())

    def resize(self, size: int) -> Future[View]:
        """Any one rank may call it. Done after this rank's `on_view` for the new view."""
        return Future(self._native.resize(size))

    def make_comm(self) -> MPI.Intracomm:
        """Collective over the view's members, waits. In rank order; the caller frees it."""
        comm = MPI.Intracomm(MPI.Comm.f2py(self._native.make_comm()))
        comm.Set_errhandler(MPI.ERRORS_RETURN)  # so that mpi4py raises, as it does elsewhere
        return comm

    def stats(self) -> Stats:
        """What this rank's service has done since it began."""
        return Stats(**self._native.stats())

    def shutdown(self) -> None:
        """Collective, waits until all ranks have called it and nothing is in flight.

        Inboxes stay readable. Calling it again does nothing, unless the service has failed.
        """
        try:
            self._native.shutdown()
        except BaseException as error:
            if not (isinstance(error, Error) and error.code is Errc.would_deadlock):
                self._let_go()
            raise
        self._let_go()

    def _let_go(self) -> None:
        self._kept.clear()
        with contextlib.suppress(ValueError):
            _process.open_services.remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if exception is None or not is_failure(exception):
            self.shutdown()
            return
        self._native.abort(f"{summary_of(exception)} left its `with` block")
        with contextlib.suppress(Error):
            self.shutdown()
