"""The song table reader parses or rejects any input, in bounded time and memory."""

import contextlib
import random
import subprocess
import sys
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import BadArgument
from patsd.library import Library
from patsd.library.formats.csv_reader import parse_table
from patsd.library.formats.csv_writer import iter_csv_chunks
from tests.library.test_csv import TABLE_VARIANTS, parse_rows

MUTATIONS = [*",;\t|\"\n\r\0 .-%:='", "1e999", "nan", "1,234", "\ufeff", "é", "٣", "²", "−", "9" * 400, "uri", "year"]

# The CPU limit is generous: it only terminates a reader that does not finish.
RESOURCE_LIMITED_SCRIPT = """
import resource, sys
from pats_protocol.errors import BadArgument
from patsd.library.formats.csv_reader import parse_table

data = open(sys.argv[1], "rb")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (60 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
try:
    parse_table(data, "utf-8", max_cells=2_000_000)
except BadArgument as error:
    print(error)
"""
LARGE_SIZE_BYTES = 20 << 20
OVERSIZED_TABLES = {
    "characters at most": lambda: "uri,a\n🎵".encode() + b"," * LARGE_SIZE_BYTES,
    "a cell exceeds": lambda: b'uri,a\nx,"' + b"a\n" * (LARGE_SIZE_BYTES // 2),
    "lines at most": lambda: b"uri,a\nx," + b'"\n",' * (LARGE_SIZE_BYTES // 4),
    "no header row": lambda: b"a,b\n" * (LARGE_SIZE_BYTES // 4),
    "songs at most": lambda: b"uri\n" + b"\n".join(b"%d" % n for n in range(1_000_000)),
    "different texts": lambda: (
        b"uri,a\n"
        + b"".join(b"%d,%b\n" % (row, b";".join(b"x%d.%d" % (row, n) for n in range(999))) for row in range(500))
    ),
}


@given(st.binary() | st.text('uri,;\t"\n\r\0 1.e-%:').map(lambda text: f"uri,year,custom\n{text}".encode()))
def test_arbitrary_bytes_are_parsed_or_rejected(data):
    with contextlib.suppress(BadArgument):
        assert all(parse_rows(data))


def test_mutated_table_is_rejected_or_round_trips():
    rng, accepted_count = random.Random(0), 0
    tables = [table for table in TABLE_VARIANTS.values() if isinstance(table, str)]
    for _ in range(600):
        table = rng.choice(tables)
        for _ in range(rng.randint(1, 3)):
            offset = rng.randrange(len(table))
            table = table[:offset] + rng.choice(MUTATIONS) + table[offset + rng.randint(0, 3) :]
        try:
            library = Library.from_columns(*parse_table(BytesIO(table.encode()), "utf-8"))
        except BadArgument:
            continue
        accepted_count += 1
        assert parse_rows("".join(iter_csv_chunks(library)), "utf-8") == dict(library.iter_rows()), table
    assert accepted_count > 100


@pytest.mark.slow
@pytest.mark.parametrize("cause", OVERSIZED_TABLES)
def test_oversized_table_is_rejected_within_a_memory_limit(cause, tmp_path):
    (tmp_path / "huge.csv").write_bytes(OVERSIZED_TABLES[cause]())
    process = subprocess.run(
        [sys.executable, "-c", RESOURCE_LIMITED_SCRIPT, tmp_path / "huge.csv"], capture_output=True, text=True
    )
    assert cause in process.stdout, process.stderr
