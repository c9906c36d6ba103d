"""What needs no job."""

import dataclasses
import inspect
import re

import pytest
from jobs import ROOT

import skipring
from skipring import _process


def body_of(header, declaration):
    text = re.sub("//.*", "", (ROOT / "include/skipring" / header).read_text())
    return re.search(rf"{declaration} {{(.*?)}};$(?<!{{}};)", text, re.MULTILINE | re.DOTALL)[1]


def fields_of(header, struct):
    return re.findall(r"(\w+)(?: = .*|\{\});", body_of(header, f"struct {struct}"))


def test_options_and_stats_are_those_of_the_headers():
    assert [*skipring.Tuning.__annotations__] == fields_of("tuning.hpp", "Tuning")
    stats = [field.name for field in dataclasses.fields(skipring.Stats)]
    assert stats == fields_of("stats.hpp", "Stats")
    keywords = {*inspect.signature(skipring.Service).parameters} - {"comm"}
    assert keywords == {*fields_of("options.hpp", "Options")} - {"log_sink", "on_log"}


@pytest.mark.parametrize(
    ("kind", "header"),
    [
        (skipring.Errc, "error.hpp"),
        (skipring.Op, "collectives.hpp"),
        (skipring.Outcome, "proposal.hpp"),
        (skipring.Route, "tuning.hpp"),
    ],
)
def test_enumerations_are_in_the_headers_order(kind, header):
    assert [*kind] == re.findall(r"\w+", body_of(header, f"enum class {kind.__name__}"))


def test_every_public_name_has_a_docstring():
    for name in {*skipring.__all__} - {"__version__"}:
        public = getattr(skipring, name)
        assert public.__doc__, name
        for member, value in vars(public).items():
            if member[0] != "_" and (callable(value) or isinstance(value, property)):
                assert value.__doc__, f"{name}.{member}"


MPICH = "MPICH Version:\t4.0.2\nMPICH Release date: ..."
OPEN_MPI = "Open MPI v5.0.8, package: ..."


@pytest.mark.parametrize(
    ("loaded", "theirs", "name"),
    [
        (MPICH, OPEN_MPI, "Open MPI v5.0.8"),
        (OPEN_MPI, OPEN_MPI, "Open MPI v5.0.8"),
        (MPICH, "MPICH Version: 5.0.2\n", "MPICH Version: 5.0.2"),
    ],
)
def test_another_mpi_under_mpi4py_is_named(loaded, theirs, name):
    with pytest.raises(ImportError, match=f"built for MPICH 4.0.2, but mpi4py runs on {name} "):
        _process.check_same_mpi("MPICH 4.0.2", loaded, theirs)


def test_the_same_open_mpi_is_accepted_with_its_final_nul():
    assert _process.check_same_mpi("Open MPI v5.0.8", OPEN_MPI, OPEN_MPI + "\0") is None
