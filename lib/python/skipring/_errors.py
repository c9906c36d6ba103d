"""Errors, the exceptions of callbacks, and the log."""

import enum
import logging
import sys
import traceback
from collections import deque
from typing import Any, Literal, TypeVar

logger = logging.getLogger("skipring")

# By the library's levels: trace, debug, info, warn, error.
LOG_LEVELS = (5, logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR)


class Errc(enum.StrEnum):
    """The kinds of error. The service stays usable unless a kind says otherwise."""

    invalid_argument = enum.auto()
    """A value is out of range or malformed."""
    thread_level = enum.auto()
    """MPI is not running with MPI_THREAD_MULTIPLE."""
    too_large = enum.auto()
    """A payload is over `max_message_bytes`."""
    closed = enum.auto()
    """The service is shut down, or this rank has left it."""
    would_deadlock = enum.auto()
    """A callback tried to wait."""
    aborted = enum.auto()
    """The service, a pool's run or a remote call has failed; the text names the rank at fault."""
    mismatch = enum.auto()
    """Ranks disagree where they must agree."""
    mpi_failure = enum.auto()
    """MPI returned an error."""
    rank_lost = enum.auto()
    """A rank that is needed is gone, or this rank has been excluded."""
    unsupported = enum.auto()
    """This MPI, or the way the job was started, cannot do it."""


class Error(RuntimeError):
    """The library's exception. If a callback of this rank led to it, that is its `__cause__`."""

    __module__ = "skipring"

    def __init__(self, code: Errc, text: str) -> None:
        super().__init__(text)
        self.code = Errc(code)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self)), self.__dict__


# What callbacks have raised lately, each under the text that the library knows it by.
_causes: deque[tuple[str, BaseException]] = deque(maxlen=8)


def printable(text: str) -> str:
    """Escapes what cannot be UTF-8, as in the name of a file."""
    return text.encode(errors="backslashreplace").decode()


def summary_of(exception: BaseException) -> str:
    """Such as "KeyError: 'x'"."""
    return printable("".join(traceback.format_exception_only(exception)).strip())


def note_exception(
    what: str, exception: BaseException, report: Literal["log", "text", "caller"]
) -> tuple[int, str]:
    """Gives the code and the text under which a callback's exception passes through the library."""
    if isinstance(exception, Error):
        code, text = exception.code, printable(str(exception))
    else:
        code, text = Errc.aborted, summary_of(exception)
        if report == "text":
            text += "\n\n" + printable("".join(traceback.format_exception(exception)).rstrip())
    if report == "log":
        # Now, because another rank may end the job before this one has seen an error.
        logger.error("%s raised an exception", what, exc_info=exception)
    if report != "caller" and what != "the judge":
        _causes.appendleft((text, exception))
    return list(Errc).index(code), text


def make_error(code: str, text: str) -> Error:
    error = Error(Errc(code), text)
    for known, cause in _causes.copy():
        if known != text and text.endswith(known):
            error.__cause__ = cause
            break
    return error


def log_line(level: int, line: str) -> None:
    if logger.hasHandlers():
        logger.log(LOG_LEVELS[level], "%s", line)
    elif LOG_LEVELS[level] >= logger.level:
        # logging's last resort would drop the lines that SKIPRING_LOG has asked for.
        sys.stderr.write(f"skipring: {line}\n")


Choice = TypeVar("Choice", bound=enum.StrEnum)


def choice_of(kind: type[Choice], name: str) -> Choice:
    """A member of an enumeration, given as itself or by its name."""
    try:
        return kind(name)
    except ValueError:
        text = f"{name!r} is no {kind.__name__}: use one of {', '.join(kind)}"
        raise Error(Errc.invalid_argument, text) from None


def check_callable(what: str, function: object) -> None:
    if not callable(function):
        raise Error(Errc.invalid_argument, f"{what} must be a function, not {function!r}")
