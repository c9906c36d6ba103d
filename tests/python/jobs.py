"""Starts MPI jobs. tests/python/run names the launchers."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
MPIEXEC = os.environ["SKIPRING_TEST_MPIEXEC"]
LAUNCH = os.environ["SKIPRING_TEST_LAUNCH"]


def run_job(ranks, *arguments, launcher=MPIEXEC, status=0, limit=60):
    """Returns the output. `status` may be "nonzero"."""
    expect = [ROOT / "tests/support/expect-job", "--limit", limit, "--status", status, "--"]
    command = [*expect, launcher, "-n", ranks, sys.executable, *arguments]
    # os.environ lacks what MPI has set in this process since, which would mislead a launcher.
    job = subprocess.run(
        map(str, command), env=os.environ, stdout=subprocess.PIPE, errors="replace"
    )
    if launcher == LAUNCH and re.search(r"skipring\.Error: .*survive_failures", job.stdout):
        assert os.environ["SKIPRING_TEST_MPI"] not in ("system", "mpich4.2"), job.stdout
        pytest.skip("this MPI does not outlast a killed rank")
    assert job.returncode == 0, job.stdout
    return job.stdout
