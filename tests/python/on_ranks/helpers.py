import contextlib
import time
import traceback

import pytest
from mpi4py import MPI

import skipring

RANK = MPI.COMM_WORLD.rank
OTHERS = [rank for rank in range(3) if rank != RANK]


@contextlib.contextmanager
def raises(code, text=None):
    with pytest.raises(skipring.Error, match=text) as caught:
        yield caught
    assert caught.value.code is skipring.Errc[code]


def wait_until(condition):
    while not condition():
        time.sleep(0.001)


def barrier():
    """Asleep, and apart from any service."""
    wait_until(MPI.COMM_WORLD.Ibarrier().Test)


def functions_in(exception):
    return [frame.name for frame in traceback.extract_tb(exception.__traceback__)]
