import asyncio
import concurrent.futures
import threading

import numpy as np
import pytest
from helpers import RANK, barrier, raises

import skipring
from skipring import Outcome, Vote


def test_one_rank_wins_each_key_and_all_see_one_order():
    taken = {}
    with skipring.Service(
        judge=lambda proposal: proposal.key not in taken,
        on_decision=lambda won: won.approved and taken.setdefault(won.key, won.value),
        keep_decisions=True,
    ) as service:
        futures = [service.submit_proposal(RANK, key=f"job {job}") for job in range(20)]
        wins = sum(future.result().approved for future in futures)
        service.quiesce().result()
        reports = [each.value for each in service.all_gather((wins, list(taken.items()))).result()]
    assert sum(wins for wins, _ in reports) == 20
    assert reports[0][1] == reports[1][1] == reports[2][1]
    approvals = [decision for decision in service.decisions() if decision.approved]
    assert [decision.sequence for decision in approvals] == list(range(20))


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda: False, ""),
        (lambda: np.float64(1) < 0, ""),
        (lambda: Vote.reject("kein Plätzchen"), "kein Plätzchen"),
        (lambda: 1 // 0, "ZeroDivisionError"),
        (lambda: None, "TypeError: a judge must return True, False or a Vote, not None"),
        (lambda: -1, "TypeError"),
        (lambda: Vote.approve(2**63), "a vote's value must fit"),
    ],
)
def test_vetoes(answer, reason):
    with skipring.Service(judge=lambda _: answer() if RANK == 1 else np.True_) as service:
        decision = service.submit_proposal_bytes(b"raw").result()
    assert (decision.outcome, decision.rejected_by) == (Outcome.rejected, 1)
    assert (decision.data, decision.id.origin) == (b"raw", RANK)
    assert decision.reason.startswith(reason)


def test_a_judges_exception_is_logged_with_its_traceback(caplog):
    def strict(proposal):
        if RANK == 1:  # after another rank's veto, this judge might be skipped
            raise ValueError
        return True

    with skipring.Service(judge=strict) as service:
        service.submit_proposal(1)
    assert ("in strict" in caplog.text) == (RANK == 1)


def test_votes_are_tallied():
    with skipring.Service(judge=lambda _: Vote.approve(10 * RANK - 5)) as service:
        assert service.submit_proposal(None).result().tally == (3, -5, 15, 15)


def test_timeouts_of_a_proposal_and_of_a_wait():
    go_on = threading.Event()
    with skipring.Service(judge=lambda _: go_on.wait()) as service:
        patient = service.submit_proposal(1)
        assert service.submit_proposal(2, timeout=0.02).result().outcome is Outcome.timed_out
        with pytest.raises(concurrent.futures.TimeoutError):
            patient.result(timeout=0.01)
        assert (patient.done(), patient.cancel()) == (False, False)
        barrier()
        go_on.set()
        assert patient.result().approved
        with raises("invalid_argument", "timeout"):
            service.submit_proposal(3, timeout=float("nan"))


def test_futures_work_with_the_standard_library(service):
    futures = [service.submit_proposal(number) for number in range(50)]
    assert concurrent.futures.wait(futures).not_done == set()
    futures = [service.submit_proposal(number) for number in range(50)]
    done = concurrent.futures.as_completed(futures)
    assert sorted(future.result().value for future in done) == list(range(50))

    async def ask():
        return await asyncio.gather(
            asyncio.wrap_future(service.submit_proposal("async")),
            asyncio.wrap_future(service.quiesce()),
        )

    decision, nothing = asyncio.run(ask())
    assert (decision.value, nothing) == ("async", None)


def test_a_quiesce_waits_for_what_a_done_callback_sends():
    go_on = threading.Event()
    with skipring.Service(judge=lambda _: go_on.wait()) as service:
        future = service.submit_proposal(RANK)
        future.add_done_callback(lambda done: service.broadcast(done.result().value))
        go_on.set()
        future.result()
        service.quiesce().result()
        assert len(service.inbox().try_pop_bulk(5)) == 2


def test_a_callback_must_not_wait():
    def judge(_):
        service = skipring.Service.current()
        with raises("would_deadlock"):
            service.inbox().pop()
        with raises("would_deadlock"):
            service.shutdown()
        with raises("would_deadlock"):
            unfinished.result()
        return True

    with skipring.Service(judge=judge) as service:
        unfinished = service.quiesce() if RANK == 0 else service.all_gather(None)
        barrier()
        assert service.submit_proposal(None).result().approved
        barrier()
        service.all_gather(None) if RANK == 0 else service.quiesce()


def test_without_callback_threads_the_waiting_thread_judges():
    threads = set()
    with skipring.Service(
        judge=lambda _: not threads.add(threading.current_thread()), callback_threads=0
    ) as service:
        assert service.submit_proposal(None).result().approved
        flushed = service.flush()
        while not concurrent.futures.wait([flushed], timeout=0.001).done:
            service.run_callbacks()
    assert threads == {threading.main_thread()}


def test_an_executor_runs_the_callbacks():
    names = set()
    with (
        concurrent.futures.ThreadPoolExecutor(2, "mine") as pool,
        skipring.Service(
            judge=lambda _: not names.add(threading.current_thread().name[:4]),
            executor=pool.submit,
        ) as service,
    ):
        assert service.submit_proposal(None).result().approved
    assert names == {"mine"}
