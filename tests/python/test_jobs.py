import os
import re

import pytest
from jobs import HERE, LAUNCH, run_job


def scenario(ranks, *arguments, **options):
    return run_job(ranks, HERE / "scenarios.py", *arguments, **options)


def test_the_cases_that_share_one_job():
    options = ["-q", "-p", "no:cacheprovider", "--capture=no"]
    output = run_job(3, "-m", "pytest", *options, HERE / "on_ranks", limit=300)
    counts = re.findall(r"(\d+) passed", output)
    assert counts == counts[:1] * 3
    print(f"{counts[0]} cases passed on 3 ranks")


def test_services_left_open_or_dropped_end_at_exit():
    lines = scenario(2, "skipring_first").splitlines()
    assert sorted(lines) == ["got 0 on 0", "got 0 on 1", "got 1 on 0", "got 1 on 1"]


def test_a_service_left_open_outlasts_its_executor():
    assert sorted(scenario(2, "left_open_with_an_executor").splitlines()) == ["got 0", "got 1"]


def test_finalize_ends_an_open_service_with_its_callbacks():
    output = scenario(2, "finalize_with_an_open_service", launcher=LAUNCH)
    assert sorted(output.splitlines()) == ["got 0", "got 1"]


@pytest.mark.parametrize(
    "where", ["before a service", "in a block", "beside a thread", "behind another excepthook"]
)
def test_an_uncaught_exception_on_one_rank_ends_the_job(where):
    output = scenario(2, "uncaught", where, status="nonzero")
    assert ", in uncaught\n" in output
    assert "uncaught ValueError: no input" in output


def test_a_caught_exception_in_last_value_is_no_failure_and_the_log_needs_no_handler(monkeypatch):
    monkeypatch.setenv("SKIPRING_LOG", "debug")
    assert "[rank 1] the service has shut down" in scenario(2, "exception_kept_by_pytest")


def test_a_failure_that_the_program_never_saw_ends_the_job():
    assert "ZeroDivisionError" in scenario(2, "failure_left_unseen", status="nonzero")


def test_a_failing_exit_reaches_the_others():
    assert "SystemExit: 3" in scenario(2, "exit_in_a_block", status="nonzero")


def test_abort_job_flushes_and_gives_its_status():
    assert "last words" in scenario(2, "abort_in_a_callback", status=4)


def test_ctrl_c_in_a_constructor_ends_the_job():
    assert "KeyboardInterrupt" in scenario(2, "interrupted_constructor", status="nonzero")


def test_a_spare_takes_over_with_the_state_and_the_checkpoint():
    output = scenario(5, "a_spare_takes_over", launcher=LAUNCH)
    assert sorted(re.findall(r"^rank .*", output, re.MULTILINE)) == [
        "rank 0 from 0: 126 0 3 [1]",
        "rank 1 from 3: 126 6 3 [1]",
        "rank 2 from 0: 126 12 3 [1]",
    ]


def test_an_excluded_ranks_exception_does_not_end_the_job():
    output = scenario(3, "an_excluded_rank_ends_alone", launcher=LAUNCH)
    assert "skipring.Error" in output
    assert output.count("went on: approved") == 2


@pytest.mark.parametrize("spares", [2, 0])
def test_resizing(spares):
    if spares == 0 and os.environ["SKIPRING_TEST_MPI"] != "openmpi":
        pytest.skip("spawning is tested with Open MPI")
    output = scenario(1 + spares, "grow_and_shrink", spares)
    assert output.count("['first', 'later', 'later']") == 3
    assert "farewell to [0, 1]" in output
