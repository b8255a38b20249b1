"""Oversized covers and commands are refused or downscaled before they use much memory."""

import json
import subprocess
import sys
import tracemalloc

import pytest
from PIL import Image

from pats_protocol.commands import Envelope, parse_command, parse_envelope
from pats_protocol.errors import BadArgument
from tests.harness.music import write_song
from tests.harness.servers import MpdServer

MEMORY_HEADROOM_BYTES = 200 << 20
IMAGES = {
    "baseline.jpg": ("RGB", 7000, {}),
    "progressive.jpg": ("RGB", 7000, {"progressive": True}),
    "small-progressive.jpg": ("RGB", 3000, {"progressive": True}),
    "alpha.png": ("RGBA", 4000, {"compress_level": 1}),
    "huge.png": ("1", 13000, {}),
}
CAPPED_SCRIPT = """
import asyncio, io, json, resource, sys
from pathlib import Path
from PIL import Image
from patsd.jukebox.covers import CoverCache
from patsd.player.address import MpdAddress

port, music, headroom_bytes, *uris = sys.argv[1:]
covers = CoverCache(MpdAddress("127.0.0.1", int(port)), lambda: Path(music))
limit_bytes = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() + int(headroom_bytes)
resource.setrlimit(resource.RLIMIT_DATA, (limit_bytes, limit_bytes))
jpegs = [asyncio.run(covers.get_jpeg(uri)) for uri in uris]
print(json.dumps([jpeg and Image.open(io.BytesIO(jpeg)).width for jpeg in jpegs]))
"""


def test_large_covers_are_downscaled_or_refused_under_a_memory_cap(tmp_path):
    music, names = tmp_path / "music", [*IMAGES, "junk.jpg"]
    for name in names:
        write_song(music / name / "song.flac", seconds=1)
    for name, (mode, size_px, options) in IMAGES.items():
        Image.new(mode, (size_px, size_px)).save(music / name / f"cover.{name[-3:]}", **options)
    with (music / "junk.jpg/cover.jpg").open("wb") as file:
        file.truncate(300 << 20)
    with MpdServer(tmp_path / "mpd", music) as mpd:
        arguments = [mpd.start().port, music, MEMORY_HEADROOM_BYTES, *(f"{name}/song.flac" for name in names)]
        output = subprocess.check_output([sys.executable, "-c", CAPPED_SCRIPT, *map(str, arguments)])
    assert json.loads(output) == [640, None, 640, 640, None, None]


@pytest.mark.parametrize("template", ['{"id": "a\\"b", "client": "c", %s}', '{%s, "client":"c", "id":"a\\"b"}'])
def test_oversized_command_is_refused_without_being_parsed(template):
    payload = (template % ",".join(f'"{index}":0' for index in range(300_000))).encode()
    tracemalloc.start()
    try:
        envelope = parse_envelope(payload)
        with pytest.raises(BadArgument, match="too large"):
            parse_command("like", payload)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert envelope == Envelope('a"b', "c")
    assert peak_bytes < 1 << 20
