"""How this process begins and ends: which MPI it has, uncaught exceptions, and exit."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import re
import sys
import traceback
from collections.abc import Iterator
from types import TracebackType
from typing import TYPE_CHECKING, NoReturn

from mpi4py import MPI

from . import _native
from ._errors import LOG_LEVELS, Error, logger, printable, summary_of

if TYPE_CHECKING:
    from ._service import Service

open_services: list[Service] = []
"""Shutdown is collective, so it cannot be left to the garbage collector."""

_pid = os.getpid()
_outer_excepthook = sys.excepthook


def _name_in(library_version: str) -> str:
    return " ".join(re.split("[\n,]", library_version)[0].split())


def check_same_mpi(built_for: str, loaded: str, mpi4py_has: str) -> None:
    """Names are also compared, since mpi4py's MPI may have taken the place of the module's own."""
    mpi4py_has = mpi4py_has.rstrip("\0")  # Open MPI counts it as part of the text
    if loaded == mpi4py_has and ("Open MPI" in built_for) == ("Open MPI" in mpi4py_has):
        return
    raise ImportError(
        f"skipring was built for {built_for}, but mpi4py runs on {_name_in(mpi4py_has)}"
        f" ({MPI.__file__}), which is another library. Build skipring with the mpicxx of that MPI"
        " first on PATH, or with -Csetup-args=-Dmpi=PREFIX"
    )


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):  # none, broken or closed
            stream.flush()


def abort_job(reason: str, status: int = 1) -> NoReturn:
    """Prints `reason` and ends every process of the job, whatever they are doing.

    Any thread may call it, in a callback too. No `finally` or `atexit` code runs.
    """
    flush_output()
    _native.abort_job(printable(str(reason)), status)


@functools.cache
def adopt_mpi() -> None:
    _native.adopt_mpi(_end_services)


@contextlib.contextmanager
def log_level_of_logger() -> Iterator[None]:
    """A service reads its level from SKIPRING_LOG when it starts."""
    names = zip(("trace", "debug", "info"), LOG_LEVELS, strict=False)
    name = next((name for name, level in names if logger.isEnabledFor(level)), None)
    if name is None or "SKIPRING_LOG" in os.environ:
        yield
        return
    os.environ["SKIPRING_LOG"] = name
    try:
        yield
    finally:
        os.environ.pop("SKIPRING_LOG", None)


def _is_rank() -> bool:
    return os.getpid() == _pid and MPI.Is_initialized() and not MPI.Is_finalized()


def _give_up(exception: BaseException) -> None:
    """Nothing has caught the exception, so the other ranks could wait for this one for ever."""
    if not _is_rank() or hasattr(sys, "ps1") or sys.flags.inspect:
        return
    if open_services or MPI.COMM_WORLD.size > 1 or MPI.Comm.Get_parent() != MPI.COMM_NULL:
        flush_output()
        status = 130 if isinstance(exception, KeyboardInterrupt) else 1
        _native.give_up(f"uncaught {summary_of(exception).splitlines()[0]}", status)


def _excepthook(
    kind: type[BaseException], exception: BaseException, trace: TracebackType | None
) -> None:
    try:
        _outer_excepthook(kind, exception, trace)
    finally:
        _give_up(exception)


def _end_services() -> None:
    """Callbacks need the interpreter, so this cannot wait for MPI_Finalize at its very end."""
    if not open_services:
        return
    _native.shut_down_services()
    for service in open_services.copy():
        try:
            service.shutdown()
        except Error as error:
            traceback.print_exception(error)
            _give_up(error)


def _at_exit() -> None:
    if not _is_rank():
        return
    # If the program has replaced sys.excepthook, this is where its exception shows. But pytest
    # leaves one there too, which has not come up to the outermost frame.
    last = getattr(sys, "last_value", None)
    if last is not None and last.__traceback__ and last.__traceback__.tb_frame.f_back is None:
        _give_up(last)
    _end_services()


check_same_mpi(_native.built_for(), _native.library_version(), MPI.Get_library_version())
sys.excepthook = _excepthook
atexit.register(_at_exit)
# All ranks must, also those that construct no service. Otherwise a constructor says what is wrong.
if _is_rank() and MPI.Query_thread() == MPI.THREAD_MULTIPLE:
    adopt_mpi()
