"""Rootless broadcast and agreement for MPI programs, on mpi4py's communicators.

Any rank, at any time and from any thread, can tell all the others something or ask for their
consent, while they go on computing. Start with `Service`.

Objects travel as pickles, and unpickling runs what the sender chose: ranks must trust each other.
"""

from ._collectives import Checkpoint, Collectives, Op, StepAgreement
from ._errors import Errc, Error
from ._native import Content, Message
from ._native import version as __version__
from ._options import Route, SpawnOptions, Tuning
from ._pool import PoolContext, WorkPool
from ._process import abort_job
from ._records import Decision, Outcome, Proposal, ProposalId, Stats, Tally, View, Vote
from ._results import Future, Inbox
from ._service import Hold, Service
from ._toolkit import Best, Entry, Exchange, Goal, Remote, Stop

__all__ = [
    "Best",
    "Checkpoint",
    "Collectives",
    "Content",
    "Decision",
    "Entry",
    "Errc",
    "Error",
    "Exchange",
    "Future",
    "Goal",
    "Hold",
    "Inbox",
    "Message",
    "Op",
    "Outcome",
    "PoolContext",
    "Proposal",
    "ProposalId",
    "Remote",
    "Route",
    "Service",
    "SpawnOptions",
    "Stats",
    "StepAgreement",
    "Stop",
    "Tally",
    "Tuning",
    "View",
    "Vote",
    "WorkPool",
    "__version__",
    "abort_job",
]
