"""Every wait lets other threads run, and answers Ctrl-C."""

import contextlib
import ctypes
import gc
import os
import signal
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest
from helpers import RANK, barrier, raises, wait_until
from mpi4py import MPI

import skipring


@contextlib.contextmanager
def signal_soon(number=signal.SIGINT):
    """From a Python thread, which gets a turn only once the block has released the GIL."""
    begun = threading.Event()

    def send():
        begun.wait()
        time.sleep(0.05)  # lets windows fill; the thread then needs the GIL again
        os.kill(os.getpid(), number)

    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    sender = threading.Thread(target=send)
    sender.start()
    begun.set()
    try:
        yield
    finally:
        sys.setswitchinterval(usual_interval)
        sender.join()


def forever(action):
    while True:
        action()


def fill_a_remote(service):
    remote = skipring.Remote(service, "unserved", print)
    forever(lambda: remote.post(1, bytes(10_000)))


OWN_WAITS = {
    "pop": lambda service: service.inbox().pop(),
    "pop_for": lambda service: service.inbox().pop_for(1000),
    "until_quiet": lambda service: list(service.inbox().until_quiet()),
    "future": lambda service: service.all_gather(None).result(),
    "window": lambda service: forever(lambda: service.broadcast(bytes(10_000), channel=1)),
    "remote's window": fill_a_remote,
}

# Each returns its wait, so that no signal meets a constructor.
SHARED_WAITS = {
    "shutdown": lambda service: service.shutdown,
    "make_comm": lambda service: service.make_comm,
    "allreduce": lambda service: partial(skipring.Collectives(service).allreduce, np.zeros(1)),
    "pool": lambda service: partial(skipring.WorkPool(service, "pool", lambda *_: None).run, [1]),
    "close": lambda service: skipring.Remote(service, "remote", print).close,
}


@pytest.mark.parametrize("threads", [0, 1])
@pytest.mark.parametrize("wait", OWN_WAITS)
def test_ctrl_c_ends_a_ranks_own_wait_and_the_service_goes_on(wait, threads):
    small = 64 << 10
    with skipring.Service(
        callback_threads=threads, window_bytes=small, inbox_limit_bytes=small
    ) as service:
        if RANK == 0:
            with pytest.raises(KeyboardInterrupt), signal_soon():
                OWN_WAITS[wait](service)
        barrier()
        service.inbox(1).close()
        if RANK != 0 and wait == "future":
            service.all_gather(None)
        if RANK != 0 and wait == "remote's window":
            skipring.Remote(service, "unserved", lambda *_: None)
        assert service.submit_proposal(None).result().approved


@pytest.mark.parametrize("wait", SHARED_WAITS)
def test_ctrl_c_in_a_collective_wait_fails_the_service(wait):
    service = skipring.Service()
    if RANK == 0:
        call = SHARED_WAITS[wait](service)
        with pytest.raises(KeyboardInterrupt), signal_soon():
            call()
    with raises("aborted", "rank 0.*KeyboardInterrupt"):
        service.inbox().pop()
    with raises("aborted"):
        service.shutdown()


def test_ctrl_c_in_a_job_is_raised_there_and_fails_the_service():
    service = skipring.Service()

    def work(job, pool):
        if RANK == 0:
            signal.raise_signal(signal.SIGINT)
        pool.spawn(job)
        pool.spawn(job)

    with pytest.raises(KeyboardInterrupt if RANK == 0 else skipring.Error):
        skipring.WorkPool(service, "endless", work).run([None])
    with raises("aborted", "rank 0.*KeyboardInterrupt"):
        service.shutdown()


def test_a_signal_handler_runs_inside_a_collective_wait_which_goes_on(service):
    before = signal.signal(signal.SIGUSR1, lambda *_: service.broadcast("come"))
    count = np.ones(1)
    with signal_soon(signal.SIGUSR1) if RANK == 0 else contextlib.nullcontext():
        if RANK != 0:
            assert service.inbox().pop().value == "come"
        skipring.Collectives(service).allreduce(count)
    signal.signal(signal.SIGUSR1, before)
    assert count == 3


def test_objects_may_be_freed_inside_a_wait(service):
    with skipring.Service() as earlier:
        left_over = [earlier, skipring.Remote(earlier, "remote", print)]
    del earlier

    def prepare():
        time.sleep(0.06)  # until the wait is due to look for signals
        left_over.clear()
        gc.collect()

    count = np.ones(1)
    skipring.Collectives(service).allreduce(count, prepare=prepare)
    assert count == 3


def test_a_rank_that_holds_the_gil_still_receives_and_forwards():
    # Rank 1 blocks in a read that keeps the GIL, until rank 0 knows that all have its broadcast.
    reader, writer = os.pipe()
    pid, their_writer = MPI.COMM_WORLD.bcast((os.getpid(), writer), root=1)
    with skipring.Service(route="skip_ring") as service:
        if RANK == 1:
            service.send(0, "now")
            assert ctypes.PyDLL(None).read(reader, ctypes.create_string_buffer(1), 1) == 1
            assert service.stats().messages_received == 1
        if RANK == 0:
            service.inbox().pop()
            service.broadcast(bytes(1 << 20))
            service.flush().result()
            with open(f"/proc/{pid}/fd/{their_writer}", "wb") as pipe:
                pipe.write(b"x")
        if RANK == 2:
            wait_until(service.inbox().try_pop)
    os.close(reader)
    os.close(writer)
