import gc
import logging
import pickle
import threading
import weakref

import numpy as np
import pytest
from helpers import OTHERS, RANK, barrier, functions_in, raises, wait_until
from mpi4py import MPI

import skipring


def test_objects_arrive_once_and_in_order(service):
    for number in range(1000):
        service.broadcast({"number": number})
    heard = {origin: [] for origin in OTHERS}
    for message in service.inbox().until_quiet():
        assert (message.is_broadcast, message.epoch) == (True, 0)
        heard[message.origin].append(message.value["number"])
    assert heard == {origin: list(range(1000)) for origin in OTHERS}


def test_sends_channels_and_copies_to_self(service):
    service.send((RANK + 1) % 3, ("next", RANK), channel=7)
    service.broadcast(None, channel=255, to_self=True)
    service.quiesce().result()
    (message,) = service.inbox(7).try_pop_bulk(10)
    assert (message.value, message.is_broadcast) == (("next", (RANK - 1) % 3), False)
    assert sorted(message.origin for message in service.inbox(255).try_pop_bulk(10)) == [0, 1, 2]
    assert service.inbox().try_pop() is None
    assert service.inbox().pop(timeout=0.01) is None


MATRIX = np.arange(1 << 18, dtype=np.float32).reshape(512, 512)


@pytest.mark.parametrize(
    "data",
    [b"", b"text", bytearray(3000), MATRIX, MATRIX.T, MATRIX[::3, 5]],
    ids=["empty", "bytes", "bytearray", "array", "transposed", "strided"],
)
def test_raw_bytes_outlive_the_service_and_the_message(data):
    with skipring.Service() as service:
        service.broadcast_bytes(data)
    views = [message.data for message in service.inbox()]
    del service
    gc.collect()
    assert [view.tobytes() for view in views] == [memoryview(data).tobytes()] * 2
    assert all(view.readonly for view in views)


def test_a_pickled_array_arrives_writable(service):
    service.send(RANK, MATRIX)
    message = service.inbox().pop()
    assert message.value is message.value
    assert message.value.flags.writeable
    np.testing.assert_array_equal(message.value, MATRIX)
    np.testing.assert_array_equal(pickle.loads(message.data), MATRIX)


def test_raw_bytes_are_no_pickle(service):
    service.send_bytes(RANK, "größe".encode())
    message = service.inbox().pop()
    assert message.text == "größe"
    with pytest.raises(pickle.UnpicklingError, match=r"raw bytes are in \.data"):
        _ = message.value


def test_bad_arguments_name_their_cause(service):
    with raises("invalid_argument", "channel 256"):
        service.broadcast(1, channel=256)
    with raises("invalid_argument", "3"):
        service.send(3, 1)
    with pytest.raises(TypeError, match="bytes-like"):
        service.broadcast_bytes("text")
    with pytest.raises(TypeError, match="addresses"):
        service.broadcast_bytes(np.array([None]))
    with pytest.raises(TypeError, match="pickle"):
        service.broadcast(threading.Lock())
    with raises("invalid_argument", "inside a callback"):
        skipring.Service.current()
    assert list(service.inbox().until_quiet()) == []


def test_an_error_can_be_pickled():
    with skipring.Service(max_message_bytes=100) as service, raises("too_large") as caught:
        service.broadcast_bytes(bytes(101))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, str(copy)) == ("too_large", str(caught.value))
    with raises("closed"):
        service.broadcast(1)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"windows_bytes": 1}, "no option 'windows_bytes'"),
        ({"window_bytes": -1}, "window_bytes cannot be -1"),
        ({"stall_timeout": "5s"}, "stall_timeout cannot be '5s'"),
        ({"judge": True}, "judge must be a function"),
        ({"on_message": print}, "maps channels"),
        ({"route": "shortest"}, "'shortest' is no Route"),
        ({"callback_threads": -1}, "callback_threads"),
        ({"spawn": skipring.SpawnOptions(command="app")}, "lists"),
    ],
)
def test_bad_options_on_one_rank_raise_on_all(options, text):
    with raises("invalid_argument" if RANK == 1 else "mismatch", f"rank 1.*{text}"):
        skipring.Service(**(options if RANK == 1 else {}))


def test_a_service_on_a_part_of_the_ranks():
    part = MPI.COMM_WORLD.Split(RANK // 2, -RANK)
    with skipring.Service(part, route="binomial") as service:
        assert (service.rank, service.size) == (part.rank, part.size)
        gathered = [each.value for each in service.all_gather(RANK).result()]
        assert gathered == ([2] if RANK == 2 else [1, 0])
        made = service.make_comm()
        assert made.allgather(RANK) == gathered
        made.Free()
    part.Free()
    with raises("invalid_argument", "MPI_COMM_NULL"):
        skipring.Service(MPI.COMM_NULL)


def test_try_send_refuses_beyond_the_window():
    with skipring.Service(window_bytes=64 << 10, inbox_limit_bytes=64 << 10) as service:
        sent = 0
        while service.try_send_bytes((RANK + 1) % 3, bytes(1000)):
            sent += 1
        counts = [each.value for each in service.all_gather(sent).result()]
        assert len(list(service.inbox().until_quiet())) == counts[RANK - 1] > 0


def test_drain_keeps_what_follows_an_exception(service):
    for number in range(5):
        service.send(RANK, number)
    service.flush().result()
    seen = []

    def visit(message):
        seen.append(message)
        if message.value == 2:
            raise KeyError

    with pytest.raises(KeyError):
        service.inbox().drain(visit)
    assert service.inbox().drain(visit) == 2
    assert [message.value for message in seen] == [0, 1, 2, 3, 4]


def test_handlers_answer_and_keep_their_thread():
    answers, local = [], threading.local()

    def question(message):
        local.count = getattr(local, "count", 0) + 1
        current = skipring.Service.current()
        assert current.is_calling
        current.send(message.origin, local.count, channel=1)

    with skipring.Service(on_message={0: question, 1: answers.append}) as service:
        for _ in range(50):
            service.send((RANK + 1) % 3, "how many?")
    assert [message.value for message in answers] == list(range(1, 51))


def test_a_handlers_exception_fails_all_ranks_and_keeps_its_traceback(caplog):
    def careless(message):
        return {}[message.value]

    def run():
        with skipring.Service(on_message={0: careless}) as service:
            if RANK == 0:
                service.send(1, "key")

    with raises("aborted", "rank 1: on_message threw: KeyError: 'key'") as caught:
        run()
    if RANK == 1:
        assert "careless" in functions_in(caught.value.__cause__)
        assert "in careless" in caplog.text


def test_an_exception_that_leaves_the_block_reaches_the_others():
    def run():
        with skipring.Service() as service:
            if RANK == 2:
                raise ValueError("no input")
            service.inbox().pop()

    with pytest.raises(ValueError if RANK == 2 else skipring.Error, match="no input"):
        run()


def test_a_hold_keeps_the_round_open(service):
    def late(hold):
        with hold:
            wait_until(lambda: service.stats().messages_received >= 2)
            service.broadcast("late", channel=1)

    thread = threading.Thread(target=late, args=[service.hold()])
    thread.start()
    service.broadcast("early")
    assert len(list(service.inbox().until_quiet())) == 2
    assert len(service.inbox(1).try_pop_bulk(5)) == 2
    thread.join()


def test_a_service_that_has_shut_down_is_collected_with_its_callbacks():
    def run():
        with skipring.Service(judge=lambda proposal: service.size == 3) as service:
            barrier()
            skipring.Remote(service, "left open", lambda origin: service)
            assert service.submit_proposal(1).result().approved
        return weakref.ref(service)

    service = run()
    gc.collect()
    assert service() is None


def test_stats_count(service):
    service.broadcast_bytes(b"12345")
    service.quiesce().result()
    stats = service.stats()
    assert (stats.messages_sent, stats.bytes_sent, stats.messages_unread) == (1, 5, 2)
    assert stats.time_stalled == 0.0


def test_the_log_follows_the_loggers_level(caplog):
    for level, logs in (logging.WARNING, False), (logging.DEBUG, True):
        with caplog.at_level(level, logger="skipring"), skipring.Service():
            pass
        line = ("skipring", logging.DEBUG, f"[rank {RANK}] the service has shut down")
        assert (line in caplog.record_tuples) == logs
