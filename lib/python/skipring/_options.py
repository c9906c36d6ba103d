"""A service's keywords, as the native module takes them."""

import enum
import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from ._errors import Errc, Error, check_callable, choice_of
from ._records import plain_vote

PROTOCOL = 5
"""Of all pickles."""


class Route(enum.StrEnum):
    """How broadcasts and proposals travel. Every route keeps every guarantee."""

    automatic = enum.auto()
    skip_ring = enum.auto()
    binomial = enum.auto()
    direct = enum.auto()
    node_relay = enum.auto()


@dataclass(frozen=True)
class SpawnOptions:
    """How `resize()` starts processes when the spares are too few."""

    command: Sequence[str | os.PathLike[str]] = ()
    """The program and its arguments. Empty: this process's own."""
    hosts: Sequence[str] = ()
    """Each is "name" or "name:size". Without any, MPI chooses."""
    group_size: int = 1
    """How many processes start together."""
    parallel: bool = True
    """False: one rank starts the groups one after another."""


class Tuning(TypedDict, total=False):
    """The further keywords of `Service`, which most programs leave alone. Times are in seconds."""

    max_message_bytes: int
    window_bytes: int
    frame_bytes: int
    chunk_bytes: int
    pipeline_chunks: int
    direct_max_ranks: int
    relay_min_nodes: int
    spin: bool
    progress_core: int
    poll_interval: float
    stall_timeout: float
    failure_timeout: float
    waiters_drive: bool
    wake_socket: bool
    save_interval: float


_CALLBACKS = "judge on_decision executor on_view save_state load_state hand_over".split()


def _spawn_keywords(spawn: object) -> dict[str, Any]:
    if not isinstance(spawn, SpawnOptions):
        raise Error(Errc.invalid_argument, f"spawn must be a SpawnOptions, not {spawn!r}")
    if isinstance(spawn.command, str) or isinstance(spawn.hosts, str):
        raise Error(Errc.invalid_argument, "spawn's command and hosts are lists, not strings")
    return {
        "spawn.command": [_path_of(word) for word in spawn.command],
        "spawn.hosts": [_path_of(host) for host in spawn.hosts],
        "spawn.group_size": spawn.group_size,
        "spawn.parallel": spawn.parallel,
    }


def _path_of(path: Any) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike) or b"\0" in os.fsencode(path):
        raise Error(Errc.invalid_argument, f"{path!r} is no path or name")
    return os.fsencode(path)


def _execute(executor: Callable[[Callable[[], None]], object], task: Callable[[], None]) -> None:
    try:
        executor(task)
    except RuntimeError as error:
        # Python ends its executors before a service that was left open can shut down.
        if "interpreter shutdown" not in str(error):
            raise
        task()


def native_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves the checks of numbers, and of the keywords' names, to the native module."""
    keywords = {name: value for name, value in given.items() if value is not None}
    for name in keywords.keys() & _CALLBACKS:
        check_callable(name, keywords[name])
    if "judge" in keywords:
        judge = keywords["judge"]
        keywords["judge"] = lambda proposal: plain_vote(judge(proposal))
    if "executor" in keywords:
        executor = keywords["executor"]
        keywords["executor"] = lambda task: _execute(executor, task)
    if "save_state" in keywords:
        save_state = keywords["save_state"]
        keywords["save_state"] = lambda: pickle.dumps(save_state(), PROTOCOL)
    if "on_message" in keywords:
        if not isinstance(keywords["on_message"], Mapping):
            raise Error(Errc.invalid_argument, "on_message maps channels to handlers: {0: handler}")
        keywords["on_message"] = dict(keywords["on_message"])
        for channel, handler in keywords["on_message"].items():
            check_callable(f"the handler of channel {channel}", handler)
    if "route" in keywords:
        keywords["route"] = list(Route).index(choice_of(Route, keywords["route"]))
    if "save_directory" in keywords:
        keywords["save_directory"] = _path_of(keywords["save_directory"])
    if "spawn" in keywords:
        keywords.update(_spawn_keywords(keywords.pop("spawn")))
    return keywords
