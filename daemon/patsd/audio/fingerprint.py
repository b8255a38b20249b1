"""A hash of a song's encoded audio, invariant to moving, renaming and retagging the file."""

from hashlib import blake2b
from os import PathLike

from patsd.audio.audio_file import AudioFile, open_audio_file
from patsd.audio.errors import BadAudioError

HASHED_BYTES = 96 * 1024
"""Over two seconds of a 320 kbit/s MP3, which exceeds the usual leading silence."""
UNINDEXED_FORMATS = frozenset({"mp3", "aac"})
"""Formats without a seek index, in which the result of a seek can depend on the size of the tags."""


def fingerprint_file(path: str | PathLike[str], cue_encoding: str | None = None) -> str:
    """Hash packets without decoding them, so another encoding of the same recording has another fingerprint."""
    with open_audio_file(path, cue_encoding) as audio_file:
        return compute_fingerprint(audio_file)


def compute_fingerprint(audio_file: AudioFile) -> str:
    duration_s = audio_file.duration_s or 0
    # Hashing from the midpoint distinguishes two mixes with an identical intro.
    start_s = 0 if audio_file.container.format.name in UNINDEXED_FORMATS else duration_s / 2
    payload = _read_payload(audio_file, start_s) or _read_payload(audio_file, 0)
    if not payload:
        raise BadAudioError("has no audio")
    # The prefix prevents a CSV reader or a spreadsheet from parsing the digest as a number.
    return "f" + blake2b(b"%d %b" % (round(duration_s), payload), digest_size=10).hexdigest()


def _read_payload(audio_file: AudioFile, start_s: float) -> bytes:
    payload = bytearray()
    for packet in audio_file.read_packets(start_s):
        payload += bytes(packet)
        if len(payload) >= HASHED_BYTES:
            break
    return bytes(payload[:HASHED_BYTES])
