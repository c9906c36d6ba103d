"""The programs of the manual and the examples."""

import re

import pytest
from jobs import LAUNCH, MPIEXEC, ROOT, run_job

EXAMPLES = ROOT / "tools/examples/python"


def programs_in(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


# What each program of the page must print on 3 ranks.
MANUAL = [r"2 \('took', 2\)", r"92 solutions", r"step 10: 30\.0"]


def test_the_manual_has_no_untested_program():
    assert len(programs_in("docs/python.md")) == len(MANUAL)


@pytest.mark.parametrize("index", range(len(MANUAL)))
def test_a_program_of_the_manual(index):
    program = programs_in("docs/python.md")[index]
    launcher = LAUNCH if "survive_failures" in program else MPIEXEC
    assert re.search(MANUAL[index], run_job(3, "-c", program, launcher=launcher))


def test_the_readme_shows_only_the_manuals_first_program():
    assert set(programs_in("README.md")) <= {programs_in("docs/python.md")[0]}


def test_the_islands_find_the_global_minimum():
    output = run_job(3, EXAMPLES / "islands.py", "--dimensions", 10)
    assert int(re.search(r"(\d+) migrants arrived", output)[1]) > 0
    assert float(re.search(r"best score (\S+),", output)[1]) <= 1e-6


def test_the_sweep_loses_a_rank_and_no_result():
    output = run_job(3, EXAMPLES / "sweep.py", "--after", 5, launcher=LAUNCH)
    assert "1000 results, 0 missing, on ranks [0, 1]" in output
    assert "chaos begins at a rate of 3.57" in output
