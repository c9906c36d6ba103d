"""Proposals, votes, decisions, views and statistics."""

from __future__ import annotations

import enum
import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import Errc, Error, printable

if TYPE_CHECKING:
    from ._native import Content


class ProposalId(NamedTuple):
    """Names a proposal for the life of its service."""

    origin: int
    number: int


class Proposal:
    """What a judge is shown."""

    __slots__ = ("_content", "id", "key")

    def __init__(self, content: Content, number: int, key: str) -> None:
        self._content = content
        self.id = ProposalId(content.origin, number)
        self.key = key

    @property
    def origin(self) -> int:
        """The rank that submitted it."""
        return self.id.origin

    @property
    def value(self) -> Any:
        """The object that was submitted, unpickled at the first use."""
        return self._content.value

    @property
    def data(self) -> memoryview:
        """The bytes, read-only."""
        return self._content.data

    @property
    def text(self) -> str:
        """The bytes as UTF-8 text."""
        return self._content.text

    def __repr__(self) -> str:
        return f"<Proposal {self.id.number} of rank {self.origin}, key {self.key!r}>"


@dataclass(frozen=True, slots=True)
class Vote:
    """A judge's answer, where True or False does not say enough."""

    approves: bool
    value: int | None = None
    reason: str = ""

    @staticmethod
    def approve(value: int) -> Vote:
        """Approves, and adds `value`, of at most 64 bits, to the decision's tally."""
        return Vote(True, value=value)

    @staticmethod
    def reject(reason: str) -> Vote:
        """Vetoes; every rank sees `reason` in the decision."""
        return Vote(False, reason=reason)


def plain_vote(answer: Any) -> int | str | None:
    """A judge's answer as None for a bare approval, its value, or the reason for a veto."""
    if isinstance(answer, Vote):
        if not answer.approves:
            return printable(str(answer.reason))
        if answer.value is None:
            return None
        value = operator.index(answer.value)
        if -(2**63) <= value < 2**63:
            return value
        raise Error(Errc.invalid_argument, f"a vote's value must fit in 64 bits: {value} does not")
    # NumPy's comparisons give a type of their own.
    if type(answer).__name__ in ("bool", "bool_"):
        return None if answer else ""
    raise TypeError(f"a judge must return True, False or a Vote, not {answer!r}")


class Outcome(enum.StrEnum):
    """How a proposal ended."""

    approved = enum.auto()
    rejected = enum.auto()
    """A judge vetoed or raised."""
    timed_out = enum.auto()
    failed = enum.auto()
    """A change of view cut it short; it may be submitted again."""


_OUTCOMES = tuple(Outcome)


class Tally(NamedTuple):
    """The values that the votes carried; all zero if none did. The sum wraps around at 64 bits."""

    count: int  # type: ignore[assignment]
    min: int
    max: int
    sum: int


class Decision(Proposal):
    """How a proposal ended: the same on every rank.

    If it is approved, `sequence` is its place in the agreed order and `tally` has the votes'
    values. If it is rejected, `rejected_by` is the rank whose veto decided, for `reason`.
    """

    __slots__ = ("outcome", "reason", "rejected_by", "sequence", "tally")

    def __init__(
        self,
        content: Content,
        number: int,
        key: str,
        outcome: int,
        sequence: int,
        tally: tuple[int, int, int, int],
        rejected_by: int,
        reason: str,
    ) -> None:
        super().__init__(content, number, key)
        self.outcome = _OUTCOMES[outcome]
        self.sequence = sequence
        self.tally = Tally(*tally)
        self.rejected_by = rejected_by
        self.reason = reason

    @property
    def approved(self) -> bool:
        """Whether every judge approved."""
        return self.outcome is Outcome.approved

    def __repr__(self) -> str:
        return f"<Decision {self.id.number} of rank {self.origin}: {self.outcome}>"


@dataclass(frozen=True, slots=True)
class View:
    """Who takes part in the service. All lists hold ranks in ascending order."""

    epoch: int
    """0 at the start, and one more with each change."""
    members: list[int]
    """Has a gap where a rank died and was not replaced."""
    joined: list[int]
    """New in this view; a replaced rank is in `joined` and in `left`."""
    left: list[int]
    """Died or removed since the view before."""


@dataclass(frozen=True, slots=True)
class Stats:
    """What one rank's service has done since it began. Times are in seconds."""

    messages_sent: int
    bytes_sent: int
    messages_received: int
    bytes_received: int
    frames_sent: int
    frames_received: int
    wire_bytes_sent: int
    wire_bytes_received: int
    wire_bytes_from_other_nodes: int
    batches_sent: int
    proposals_submitted: int
    decisions: int
    approvals: int
    submissions_queued: int
    callbacks_queued: int
    messages_unread: int
    proposals_open: int
    time_stalled: float
    decision_latency_mean: float
    decision_latency_max: float
    best_offers: int
    best_improvements: int
    stops_requested: int
    items_shared: int
    items_received: int
    items_dropped: int
    remote_calls_made: int
    remote_calls_served: int
    remote_calls_open: int
    jobs_run: int
    jobs_stolen: int
    jobs_given: int
    jobs_run_again: int
    jobs_held: int
    steal_attempts: int
    steals: int
    saves_made: int
    saves_failed: int
    save_bytes_written: int
