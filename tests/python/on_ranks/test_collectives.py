import numpy as np
import pytest
from helpers import RANK, functions_in, raises

import skipring
from skipring import Collectives, Op


def test_allreduce_of_each_type(service):
    calls = Collectives(service)
    for dtype in [*"bhilqBHILQefdgFD", ">i4"]:
        parts = [(np.arange(6) * (rank + 1) % 7).astype(dtype).reshape(2, 3) for rank in range(3)]
        for op, expected in (Op.sum, np.add), ("min", np.minimum), ("max", np.maximum):
            array = parts[RANK].copy()
            calls.allreduce(array, op)
            np.testing.assert_array_equal(array, expected.reduce(parts), err_msg=f"{op} {dtype}")
    flags = np.arange(4) == RANK
    calls.allreduce(flags, Op.bit_or)
    assert flags.tolist() == [True, True, True, False]
    assert calls.size == 3


@pytest.mark.parametrize("select", [lambda a: a, lambda a: a.T, lambda a: a[::2, 1]])
def test_allreduce_fills_just_the_view_after_prepare(service, select):
    array, expected = np.zeros((400, 300)), np.zeros((400, 300))
    view = select(array)
    select(expected)[...] = 6
    Collectives(service).allreduce(view, np.multiply, prepare=lambda: view.fill(RANK + 1))
    np.testing.assert_array_equal(array, expected)


def test_wrong_calls_are_refused_and_change_nothing(service):
    calls, array = Collectives(service), np.ones(3)
    with pytest.raises(TypeError, match="NumPy array"):
        calls.allreduce([1, 2])
    with raises("invalid_argument", "read-only"):
        calls.allreduce(np.frombuffer(bytes(8)))
    with raises("invalid_argument", "objects"):
        calls.allreduce(np.array([None]))
    with raises("invalid_argument", "'mean' is no Op"):
        calls.allreduce(array, "mean")
    with raises("invalid_argument", "needs integers"):
        calls.allreduce(array, Op.bit_or)
    with raises("mismatch"):
        calls.allreduce(array.view(np.int64) if RANK == 1 else array)
    calls.allreduce(array)
    assert array.tolist() == [3, 3, 3]


def test_an_exception_in_prepare_is_raised_as_it_is(service):
    def prepare():
        raise LookupError

    with pytest.raises(LookupError) as caught:
        Collectives(service).allreduce(np.ones(1), prepare=prepare)
    assert "prepare" in functions_in(caught.value)


def test_an_exception_in_a_reduction_fails_the_call_but_not_the_service(service):
    with pytest.raises((ValueError, skipring.Error), match="gave the shape"):
        Collectives(service).allreduce(np.ones(4), np.dot)
    assert service.submit_proposal(None).result().approved


def test_broadcast_of_objects_and_in_place(service):
    calls = Collectives(service)
    assert calls.broadcast({"from": RANK}, root=2) == {"from": 2}
    array = np.full((2, 2), RANK)
    assert calls.broadcast(array, root=1) is array
    assert array.tolist() == [[1, 1], [1, 1]]
    assert calls.broadcast(np.arange(3) if RANK == 0 else None).tolist() == [0, 1, 2]
    assert calls.broadcast_bytes(bytes([RANK]) * RANK, root=2) == b"\2\2"


def test_checkpoints_count_versions(service):
    calls = Collectives(service)
    assert calls.load_checkpoint() == (0, None, None)
    calls.checkpoint({"step": 1})
    calls.checkpoint({"step": 2}, local=RANK)
    calls.lazy_checkpoint(lambda: {"step": 3})
    assert calls.version == 3


def test_all_ranks_reach_the_same_step(service):
    agreement, step = skipring.StepAgreement(service), 0
    while not agreement.reached(step):
        step += 1
        if RANK == 1 and step == 100:
            agreement.request()
    assert {each.value for each in service.all_gather(step).result()} == {step}
    assert step >= 100
