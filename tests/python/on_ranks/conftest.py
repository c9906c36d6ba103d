"""Every rank of one job of 3 runs these tests, in the same order."""

import faulthandler
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from mpi4py import MPI

import skipring


@pytest.fixture(autouse=True)
def _in_step():
    assert MPI.COMM_WORLD.size == 3
    faulthandler.dump_traceback_later(60, exit=True, file=sys.__stderr__)
    with skipring.Service():  # unlike MPI's barrier, it waits asleep
        pass
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.hookimpl(trylast=True)
def pytest_runtest_logreport(report):
    if report.failed:  # the other ranks may be waiting for this one
        print(report.longreprtext, file=sys.stderr)
        skipring.abort_job(f"{report.nodeid} failed")


@pytest.fixture
def service():
    with skipring.Service() as service:
        yield service


@pytest.fixture
def shared_folder():
    with skipring.Service() as service:
        folder = service.all_gather(None if service.rank else tempfile.mkdtemp()).result()[0].value
    yield Path(folder)
    with skipring.Service() as service:
        if service.rank == 0:
            shutil.rmtree(folder)
