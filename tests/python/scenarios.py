"""Whole programs, which end or lose processes. The first argument names the one to run."""

import atexit
import concurrent.futures
import gc
import os
import signal
import sys
import threading
import time
import warnings

if sys.argv[1] == "skipring_first":
    import skipring

from mpi4py import MPI

import skipring

RANK = MPI.COMM_WORLD.rank


def say(line):
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def left_open_with_an_executor():
    """Each rank's message is sent, and so handled, after Python has ended the executor."""
    service = skipring.Service(
        executor=concurrent.futures.ThreadPoolExecutor(1).submit,
        on_message={0: lambda message: say(f"got {message.value}")},
    )
    atexit.register(service.send, RANK, RANK)


def skipring_first():
    """Services that are dropped, left open in any order, and waited on by daemon threads."""
    for number in range(2):
        service = skipring.Service(on_message={0: lambda message: say(f"got {message.value}")})
        skipring.Remote(service, "open", lambda origin: None).post(0)
        service.send(RANK, f"{number} on {RANK}")
        if number == 0 and RANK == 0:
            first = service
    skipring.Service().flush()
    gc.collect()

    def keep_waiting():
        while True:
            service.inbox(1).pop_for(0.001)
            service.inbox(2).pop()

    threading.Thread(target=keep_waiting, daemon=True).start()
    warnings.simplefilter("ignore")  # of a fork beside threads
    if os.fork() == 0:
        sys.exit()
    assert os.wait()[1] == 0
    if RANK == 0:
        first.shutdown()


def finalize_with_an_open_service():
    service = skipring.Service(on_message={0: lambda message: say(f"got {message.value}")})
    service.broadcast(RANK)
    MPI.Finalize()


def uncaught(where):
    """The other rank is in a wait that knows nothing of any service."""
    if where == "behind another excepthook":
        sys.excepthook = sys.__excepthook__
    service = None if where == "before a service" else skipring.Service()
    if RANK == 0:
        time.sleep(1000)
    if where == "beside a thread":
        threading.Thread(target=time.sleep, args=[1000]).start()
    if where == "in a block":
        with service:
            raise ValueError("no input")
    raise ValueError("no input")


def exception_kept_by_pytest():
    skipring.Service()
    try:
        raise ValueError
    except ValueError as error:
        sys.last_value = error


def failure_left_unseen():
    skipring.Service(on_message={0: lambda message: 1 // 0}).send(1, None)
    time.sleep(1000 if RANK == 0 else 0)


def exit_in_a_block():
    with skipring.Service() as service:
        if RANK == 1:
            sys.exit(3)
        service.inbox().pop()


def abort_in_a_callback():
    def give_up(message):
        print("last words")
        skipring.abort_job("enough", 4)

    skipring.Service(on_message={0: give_up}).send(1, None)
    time.sleep(1000)


def interrupted_constructor():
    if RANK == 0:
        time.sleep(1000)
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    skipring.Service()


def a_spare_takes_over():
    """Of 3 members and 2 spares, rank 1 is killed between two checkpoints."""
    import numpy as np

    words, views = set(), []
    with skipring.Service(
        survive_failures=True,
        spares=2,
        on_view=views.append,
        on_message={0: lambda message: words.add(message.value)},
        save_state=lambda: words,
        load_state=words.update,
    ) as service:
        if RANK < 3:
            service.broadcast(f"word {RANK}", to_self=True)
            service.flush().result()
        calls = skipring.Collectives(service)
        version, total, own = calls.load_checkpoint()
        for step in range(version, 6):
            amount = np.array([(step + 1) * (service.rank + 1)])
            calls.allreduce(amount)
            if RANK == 1 and step == 3:
                die()
            total, own = (total or 0) + amount.item(), (own or 0) + service.rank
            calls.checkpoint(total, own)
    say(f"rank {service.rank} from {version}: {total} {own} {len(words)} {views[-1].left}")


def an_excluded_rank_ends_alone():
    with skipring.Service(survive_failures=True, failure_timeout=2.0) as service:
        pid = service.all_gather(os.getpid()).result()[2].value
        service.quiesce().result()
        if RANK == 2:
            os.kill(pid, signal.SIGSTOP)
            service.inbox().pop()
        while service.view.members != [0, 1]:
            time.sleep(0.01)
        if RANK == 0:
            os.kill(pid, signal.SIGCONT)
        while os.path.exists(f"/proc/{pid}"):
            time.sleep(0.01)
        say(f"went on: {service.submit_proposal(None).result().outcome}")


def grow_and_shrink(spares):
    """From 1 member to 3, with spares or by spawning, and then to 2."""
    state = {"born": "first"}

    def hand_over(view):
        skipring.Service.current().send(0, f"farewell to {view.members}")

    with skipring.Service(
        spares=int(spares),
        save_state=lambda: {"born": "later"},
        load_state=state.update,
        hand_over=hand_over,
    ) as service:
        if state["born"] == "first":
            assert service.resize(3).result().joined == [1, 2]
        say([each.value for each in service.all_gather(state["born"]).result()])
        if service.rank == 0:
            assert service.resize(2).result().left == [2]
            say(service.inbox().try_pop().value)
        while service.view.members != [0, 1]:
            time.sleep(0.01)


globals()[sys.argv[1]](*sys.argv[2:])
