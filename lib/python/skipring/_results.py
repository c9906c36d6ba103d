"""Futures and inboxes."""

import concurrent.futures
import math
import threading
from collections.abc import Callable, Iterator
from typing import Any, Generic, Self, TypeVar

from . import _native
from ._errors import logger

T = TypeVar("T")


class Future(concurrent.futures.Future[T]):
    """A result to come. It cannot be cancelled, and dropping it cancels nothing.

    Inside a callback, to wait for one that is not done is `would_deadlock`.
    """

    def __init__(self, pending: _native.Pending, convert: Callable[[Any], T] | None = None) -> None:
        super().__init__()
        self._pending = pending
        self._convert = convert
        self._settling = threading.Lock()
        self.set_running_or_notify_cancel()
        # For concurrent.futures.wait(), which calls none of the methods below.
        pending.then(self._settle)

    def _settle(self) -> None:
        with self._settling:
            if super().done():
                return
            try:
                value = self._pending.get()
                self.set_result(self._convert(value) if self._convert else value)
            except Exception as error:
                self.set_exception(error)

    def _wait(self, timeout: float | None) -> None:
        if not self._pending.wait(math.inf if timeout is None else timeout):
            raise TimeoutError(f"the future was not done after {timeout} s")
        self._settle()

    def done(self) -> bool:
        """Whether `result()` would return or raise without waiting."""
        if self._pending.ready():
            self._settle()
        return super().done()

    def result(self, timeout: float | None = None) -> T:
        """Waits, then returns the result or raises its error."""
        self._wait(timeout)
        return super().result()

    def exception(self, timeout: float | None = None) -> BaseException | None:
        """Waits, then returns the error if there is one."""
        self._wait(timeout)
        return super().exception()

    def add_done_callback(self, fn: Callable[[Self], object]) -> None:
        """Runs `fn(future)` as a callback of the service, or at once if the future is done.

        As with any `concurrent.futures.Future`, an exception from it is only logged.
        """

        def call() -> None:
            self._settle()
            try:
                fn(self)
            except Exception:
                logger.exception("a future's callback raised an exception")

        if self.done():
            call()
        else:
            self._pending.then(call)


class Inbox(Generic[T]):
    """A queue of what has arrived. Any number of threads may read it; each item goes to one.

    If the service fails, what has arrived can still be read, and then each call raises.
    """

    def __init__(self, native: "_native._Inbox[T]") -> None:
        self._native = native

    def try_pop(self) -> T | None:
        """The next item, if there is one. Does not wait."""
        return self._native.try_pop()

    def try_pop_bulk(self, most: int) -> list[T]:
        """Up to `most` items. Does not wait."""
        return self._native.try_pop_bulk(most)

    def drain(self, visit: Callable[[T], object]) -> int:
        """Calls `visit` for each item that has arrived, and returns their number. Does not wait.

        If `visit` raises, the items after that one stay in the inbox.
        """
        return self._native.drain(visit)

    def pop(self, timeout: float | None = None) -> T | None:
        """Waits for an item. None after `timeout`, or if the inbox is closed or has ended."""
        return self._native.pop_for(math.inf if timeout is None else timeout)

    def pop_for(self, timeout: float) -> T | None:
        """The same as `pop(timeout)`."""
        return self._native.pop_for(timeout)

    def pop_until_quiet(self) -> T | None:
        """Waits for an item. None, on all ranks, when they all wait here and nothing is in flight.

        Collective: one thread per rank, on the same inbox. The next call starts a new round.
        """
        return self._native.pop_until_quiet()

    def until_quiet(self) -> Iterator[T]:
        """The items of one round of `pop_until_quiet()`."""
        return iter(self._native.pop_until_quiet, None)

    def __iter__(self) -> Iterator[T]:
        """The items of `pop()`, until the inbox is closed or the service has shut down."""
        return iter(self.pop, None)

    def close(self) -> None:
        """Drops what is there and all that comes later, so that this inbox slows no sender."""
        self._native.close()
