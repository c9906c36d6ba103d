#!/usr/bin/env python3
"""Usage: expand.py SOURCE OUTPUT. Repeats parts of a Fortran source for each type or rank.

The lines between `!% for TABLE` and `!% end` are written once for each row of the table, with each
@column@ filled in. `!% for COLUMN in WORD...` has a row for each word. Fortran's own `class(*)`
cannot do this job: gfortran passes it the wrong elements of a section such as `particles%mass`.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def kinds(family: str, prefix: str, bits: list[int]) -> list[dict[str, str]]:
    return [
        {"name": f"{family}{n}", "type": f"{family}({prefix}{n})", "family": family} for n in bits
    ]


def array_of(rank: int) -> dict[str, str]:
    return {
        "rank": str(rank),
        "colons": ",".join(":" * rank),
        "extents": ",".join(f"n({axis + 1})" for axis in range(rank)),
    }


NUMBERS = [
    *kinds("integer", "int", [8, 16, 32, 64]),
    *kinds("real", "real", [32, 64]),
    *kinds("complex", "real", [32, 64]),
]
LOGICAL = {"name": "logical", "type": "logical", "family": "logical"}
TEXT = {"name": "text", "type": "character(*)", "family": "text"}
TABLES = {
    "numbers": NUMBERS,
    "nontext": [*NUMBERS, LOGICAL],
    "types": [*NUMBERS, LOGICAL, TEXT],
    "ranks": [array_of(rank) for rank in range(1, 8)],
    "scores": [
        {"best": "skipring_best", "score": "real(real64)", "c_score": "double"},
        {"best": "skipring_integer_best", "score": "integer(int64)", "c_score": "int64"},
    ],
}
LOOP = re.compile(r" *!% for (\w+)(?: in ([\w ]+))?$")


def expand(lines: list[str], columns: dict[str, str]) -> Iterator[str]:
    rest = iter(lines)
    for line in rest:
        loop = LOOP.match(line)
        if loop:
            body = list(body_of(rest))
            rows = [{loop[1]: word} for word in loop[2].split()] if loop[2] else TABLES[loop[1]]
            for row in rows:
                yield from expand(body, {**columns, **row})
        else:
            yield re.sub(r"@(\w+)@", lambda column: columns[column[1]], line)


def body_of(lines: Iterator[str]) -> Iterator[str]:
    depth = 1
    for line in lines:
        depth += bool(LOOP.match(line)) - (line.strip() == "!% end")
        if depth == 0:
            return
        yield line
    sys.exit("a `!% for` lacks its `!% end`")


source, output = map(Path, sys.argv[1:])
text = re.sub(r"&\n *!%", "", source.read_text())
output.write_text("".join(expand(text.splitlines(keepends=True), {})))
