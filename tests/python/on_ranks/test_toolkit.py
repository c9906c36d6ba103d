import collections
import math
import threading

import pytest
from helpers import OTHERS, RANK, functions_in, raises, wait_until

import skipring


def test_best_keeps_the_best_entry_of_all_ranks(service):
    lowest = skipring.Best(service, "lowest")
    highest = skipring.Best(service, "highest", "maximize", score_type=int)
    assert highest.bound < 2**62 + 3
    seen = []
    lowest.on_improved(seen.append)
    lowest.offer(10.5 - RANK, ["tour", RANK])
    assert not lowest.offer(99, threading.Lock())  # what is worse is not even pickled
    highest.offer_bytes(2**62 + RANK, b"raw")
    service.quiesce().result()
    score, origin, witness = lowest.current
    assert (lowest.bound, score, origin, witness.value) == (8.5, 8.5, 2, ["tour", 2])
    assert seen[-1].score == 8.5
    assert (highest.bound, highest.current.witness.data) == (2**62 + 2, b"raw")


def test_best_refuses_what_it_cannot_hold(service):
    best = skipring.Best(service, "best")
    assert (best.bound, best.current) == (math.inf, None)
    with raises("invalid_argument", "NaN"):
        best.offer(math.nan)
    with raises("invalid_argument", "score_type=int"):
        best.offer(2**60 + 1)
    with raises("invalid_argument", "best"):
        skipring.Stop(service, "best")


def test_stop_reaches_all_with_its_reason(service):
    stop = skipring.Stop(service, "stop")
    if RANK == 1:
        assert (stop.requested, stop.reason) == (False, None)
        stop.request({"found": 42})
    wait_until(lambda: stop.requested)
    assert (stop.reason.origin, stop.reason.value) == (1, {"found": 42})


def test_exchange_brings_the_others_items(service):
    exchange = skipring.Exchange(service, "clauses", budget_bytes=1000, period=0.005)
    exchange.share(("clause", RANK), cost=RANK)
    assert sorted(exchange.inbox().pop().value[1] for _ in OTHERS) == OTHERS
    with raises("too_large"):
        exchange.share_bytes(bytes(1001))
    with raises("invalid_argument", "cost"):
        exchange.share(1, cost=-1)


def test_remote_calls_and_posts(service):
    posts = []

    def handler(origin, verb, number):
        if verb == "pass on":
            skipring.Remote.current().post((RANK + 1) % 3, "note", number)
        if verb == "note":
            posts.append(number)
        return origin, RANK, 100 // number

    with skipring.Remote(service, "remote", handler) as remote:
        assert remote.call(2, "divide", 4).result() == (RANK, 2, 25)
        with raises("aborted", r"(?s)ZeroDivisionError.*in handler\n.*100 // number"):
            remote.call(1, "divide", 0).result()
        remote.post_all("pass on", RANK + 1)
    assert sorted(posts) == [1, 2, 3]
    with raises("closed", "remote"):
        remote.post(0, "note", 1)


def split(span, pool):
    if len(span) == 1:
        pool.add(span[0])
    else:
        pool.spawn(span[::2])
        pool.spawn(span[1::2], priority=1)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_pool_runs_each_job_once(service, threads):
    pool = skipring.WorkPool(service, "sum", split, threads=threads)
    assert pool.run([range(5000)]) == sum(range(5000))
    assert pool.run([]) == 0
    jobs = service.all_gather(service.stats().jobs_run).result()
    assert sum(count.value for count in jobs) == 9999


def test_totals_of_any_type(service):
    def run(name, amount, **options):
        pool = skipring.WorkPool(service, name, lambda job, pool: pool.add(amount(job)), **options)
        return pool.run(range(3000))

    assert sorted(run("lists", lambda job: [job])) == list(range(3000))
    assert run("counts", lambda job: collections.Counter([job % 2])) == {0: 1500, 1: 1500}
    assert run("most", lambda job: -job - 1, combine=max) == -1
    assert run("at least", lambda job: -job - 1, combine=max, identity=0) == 0
    for jobs in 3, 3000:
        mixed = skipring.WorkPool(service, f"{jobs}", lambda job, pool: pool.add(job or "text"))
        with raises("aborted", "TypeError"):
            mixed.run(range(jobs))


def test_a_stop_ends_an_endless_run(service):
    stop = skipring.Stop(service, "enough")

    def work(depth, pool):
        if depth == 100:
            stop.request()
        pool.add(1)
        pool.spawn(depth + 1)

    assert skipring.WorkPool(service, "endless", work, stop=stop).run([1]) == 100


def test_a_jobs_exception_reaches_every_rank_with_its_traceback(service):
    ran = []

    def fragile(job, pool):
        ran.append(pool)
        raise OSError("no such sample")

    with raises("aborted", r"(?s)OSError: no such sample.*in fragile") as caught:
        skipring.WorkPool(service, "fragile", fragile).run([1])
    if ran:
        assert "fragile" in functions_in(caught.value.__cause__)
        with raises("invalid_argument", "until that job returns"):
            ran[0].spawn(2)
    assert sum(count.value for count in service.all_gather(len(ran)).result()) == 1
