import os
import struct

import av
import mutagen
import numpy as np
import pytest
from mutagen import id3

from pats_protocol.errors import BadArgument
from patsd.library import Library
from patsd.library.formats.cue import MAX_SHEET_BYTES, find_cue_track, read_cue
from patsd.library.formats.m3u import PlaylistEntry, PlaylistMatcher
from patsd.library.merge import select_file_only_tags
from patsd.library.metadata.file_tags import read_file_tags
from tests.harness.music import write_song

RECORDING_ID = "0383dadf-2a4e-4d10-a46a-e9e041da8eb3"
EXPECTED_ROW = {
    "title": ("So What",),
    "artist": ("Miles Davis",),
    "year": 1959,
    "genre": ("Jazz",),
    "tempo": 136,
    "producer": ("Irving Townsend",),
    "label": ("Columbia",),
    "musicians": ("Bill Evans",),
    "instruments": ("piano",),
    "_album_artist": ("Miles",),
    "_track": 1,
    "_title_sort": ("What, So",),
    "_recording_id": (RECORDING_ID,),
}
VORBIS_TAGS = {
    "title": "So What",
    "artist": "Miles Davis",
    "date": "1997",
    "originaldate": "1959-08-17",
    "genre": "Jazz",
}
VORBIS_TAGS |= {"BPM": "136", "producer": "Irving Townsend", "label": "Columbia", "performer": "Bill Evans (piano)"}
VORBIS_TAGS |= {
    "albumartist": "Miles",
    "tracknumber": "1",
    "titlesort": "What, So",
    "musicbrainz_trackid": RECORDING_ID,
}
CODECS = {"a.mp3": "libmp3lame", "a.flac": "flac", "a.ogg": "vorbis", "a.opus": "libopus", "aac.m4a": "aac"}
CODECS |= {"alac.m4a": "alac", "a.wav": "pcm_s16le", "a.aiff": "pcm_s16be", "a.wv": "wavpack"}


@pytest.fixture(scope="module")
def audio_directory(tmp_path_factory):
    audio_directory = tmp_path_factory.mktemp("formats")
    for name, codec in CODECS.items():
        with av.open(str(audio_directory / name), "w") as file:
            stream = file.add_stream(codec, rate=48000, layout="stereo", options={"strict": "experimental"})
            frame = av.AudioFrame.from_ndarray(np.ones((1, 2 * 48000), np.int16), format="s16", layout="stereo")
            frame.sample_rate, frame.pts = 48000, 0
            file.mux([*stream.encode(frame), *stream.encode(None)])
    samples = 2822400
    dsf = b"fmt " + struct.pack("<QIIIIIIQII", 52, 1, 0, 1, 1, samples, 1, samples, 4096, 0)
    dsf += b"data" + struct.pack("<Q", 12 + samples // 8) + bytes(samples // 8)
    (audio_directory / "a.dsf").write_bytes(b"DSD " + struct.pack("<QQQ", 28, 28 + len(dsf), 0) + dsf)
    return audio_directory


def write_picard_tags(path):
    file = mutagen.File(path)
    if file.tags is None:
        file.add_tags()
    if isinstance(file.tags, id3.ID3):
        texts = {"TIT2": "So What", "TPE1": "Miles Davis", "TDRC": "1997", "TDOR": "1959", "TCON": "(8)", "TBPM": "136"}
        for name, text in (texts | {"TPUB": "Columbia", "TPE2": "Miles", "TRCK": "1/5", "TSOT": "What, So"}).items():
            file.tags.add(id3.Frames[name](text=text))
        file.tags.add(id3.TIPL(people=[["producer", "Irving Townsend"], ["engineer", "Fred Plaut"]]))
        file.tags.add(id3.TMCL(people=[["piano", "Bill Evans"]]))
        file.tags.add(id3.UFID(owner="http://musicbrainz.org", data=RECORDING_ID.encode()))
        file.tags.add(id3.APIC(data=b"cover"))
    elif path.suffix == ".m4a":
        file.update({"©nam": "So What", "©ART": "Miles Davis", "©day": "1997", "©gen": "Jazz", "aART": "Miles"})
        file.update({"tmpo": [136], "trkn": [(1, 5)], "cpil": False, "sonm": "What, So"})
        freeform_tags = {name.upper(): VORBIS_TAGS[name] for name in ("originaldate", "producer", "label", "performer")}
        for name, text in (freeform_tags | {"MusicBrainz Track Id": RECORDING_ID}).items():
            file[f"----:com.apple.iTunes:{name}"] = text.encode()
    else:
        ape_keys = (
            {"date": "Year", "albumartist": "Album Artist", "tracknumber": "Track"} if path.suffix == ".wv" else {}
        )
        file.update({ape_keys.get(name, name): text for name, text in VORBIS_TAGS.items()})
    file.save()


@pytest.mark.parametrize("name", [*CODECS, "a.dsf"])
def test_every_format_gives_the_same_row(audio_directory, name):
    write_picard_tags(audio_directory / name)
    assert read_file_tags(audio_directory / name) == EXPECTED_ROW | {"duration": pytest.approx(1, abs=0.1)}


@pytest.mark.parametrize("content", [b"", b"fLaC\0\0", b"ID3\4\0\0\x7f\x7f\x7f\x7f", b"OggS" + bytes(50)])
def test_corrupt_file_has_no_tags(tmp_path, content):
    (tmp_path / "a.flac").write_bytes(content)
    assert read_file_tags(tmp_path / "a.flac") == {}


def test_missing_file_raises(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_file_tags(tmp_path / "missing.flac")


CUE_SHEET = """REM GENRE "Jazz"
REM DATE 1975
PERFORMER "Keith Jarrett"
TITLE "The Köln Concert"
FILE "C:\\rips\\side one.flac" WAVE
  TRACK 01 AUDIO
    TITLE "Part I"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE "Part "II" a"
    PERFORMER "Another"
    INDEX 00 00:03:00
    INDEX 01 01:04:15
FILE two.flac WAVE
  TRACK 03 AUDIO
    INDEX 01 00:00:00
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_cue_sheet_is_parsed(tmp_path, encoding):
    (tmp_path / "x.cue").write_text(CUE_SHEET, encoding, newline="\r\n")
    tracks = read_cue(tmp_path / "x.cue")
    assert [(track.name, track.audio, track.start_s, track.end_s) for track in tracks] == [
        ("track0001", tmp_path / "side one.flac", 0, 64.2),
        ("track0002", tmp_path / "side one.flac", 64.2, None),
        ("track0003", tmp_path / "two.flac", 0, None),
    ]
    assert tracks[0].row["artist"] == ("Keith Jarrett",)
    assert read_file_tags(tmp_path / "x.cue/track0002") == {
        **{"title": ('Part "II" a',), "artist": ("Another",), "album": ("The Köln Concert",), "genre": ("Jazz",)},
        **{"year": 1975, "_album_artist": ("Keith Jarrett",), "_track": 2},
    }


def test_invalid_cue_sheets(tmp_path):
    assert find_cue_track(tmp_path / "song.flac") is None
    (tmp_path / "x.cue").write_bytes(b"FILE \nTRACK \n\xff\0INDEX 01 x")
    with pytest.raises(BadArgument, match="no track0001"):
        find_cue_track(tmp_path / "x.cue/track0001")
    (tmp_path / "x.cue").write_bytes(bytes(MAX_SHEET_BYTES + 1))
    with pytest.raises(BadArgument, match="too large"):
        read_cue(tmp_path / "x.cue")


def test_cue_encoding_overrides_detection(tmp_path):
    (tmp_path / "x.cue").write_text(CUE_SHEET, "mac-roman")
    assert read_file_tags(tmp_path / "x.cue/track0001", "mac-roman")["album"] == ("The Köln Concert",)
    with pytest.raises(BadArgument, match="unknown encoding 'klingon'"):
        read_cue(tmp_path / "x.cue", "klingon")


def format_cue_files(*files):
    return "".join(f'FILE "{name}" {kind}\nTRACK 01 AUDIO\nINDEX 00 00:01:00\n' for name, kind in files)


def test_cue_tracks_are_numbered_and_located_as_by_mpd(tmp_path):
    names = ["cd1/a.flac", "../b.flac", str(tmp_path / "c.flac"), "café.flac"]
    paths = [tmp_path / "rip" / name for name in (*names[:3], os.fsdecode(b"caf\xe9.flac"))]
    (tmp_path / "rip/cd1").mkdir(parents=True)
    for path in paths:
        path.touch()
    (tmp_path / "rip/x.cue").write_text(
        format_cue_files(("data.bin", "BINARY"), *((name, "WAVE") for name in names)), "cp1252"
    )
    tracks = read_cue(tmp_path / "rip/x.cue", "cp1252")
    assert [(track.name, track.audio, track.start_s) for track in tracks] == [
        (f"track000{number}", path, 1) for number, path in enumerate(paths, 1)
    ]


def test_cue_track_has_the_tags_and_the_path_of_its_file(tmp_path):
    for name in ("own.flac", "image.flac"):
        write_song(tmp_path / "rip" / name, {"title": "File", "bpm": "111", "producer": "Teo"}, seconds=1)
    sheet = format_cue_files(("own.flac", "WAVE"), ("image.flac", "WAVE")) + "TRACK 02 AUDIO\nINDEX 01 00:02:00\n"
    (tmp_path / "rip/x.cue").write_text(sheet)
    uris = [f"rip/x.cue/track000{number}" for number in (1, 2)]
    library = Library((uri, read_file_tags(tmp_path / uri)) for uri in uris)
    values = [(song.get_text("title"), song.get_number("tempo"), song.get_text("producer")) for song in library]
    assert values == [("File", 111, "Teo"), ("", None, "Teo")]
    assert PlaylistMatcher(library).find_uri(PlaylistEntry("D:\\Music\\rip\\own.flac")) == uris[0]


def test_decoded_text_replaces_the_placeholders_of_mpd():
    file_row = {"title": ("Тихая гавань",), "album": ("Why?",), "artist": ("Other",)}
    mpd_row = {"title": ("????? ??????",), "album": ("Why?",), "artist": ("Ada",)}
    assert select_file_only_tags(file_row, mpd_row) == {"title": ("Тихая гавань",)}
