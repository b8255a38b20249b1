"""A song's ReplayGain tags, and the gain that MPD derives from them."""

import math
import re
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, Self

from patsd.library.metadata.file_tags import read_raw_tags
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient, MpdCommandError, MpdConnectionClosedError
from patsd.player.encoding import is_transmittable, uri_to_path

REPLAY_GAIN_LUFS = -18.0
R128_LUFS = -23.0
MAX_TAG_GAIN_DB = 60.0  # a larger value is corrupt
_NUMBER_PATTERN = re.compile(r"\s*[-+]?\d{1,6}(?:\.\d+)?")


class GainTag(NamedTuple):
    gain_db: float
    peak: float = 0.0

    @property
    def lufs(self) -> float:
        return REPLAY_GAIN_LUFS - self.gain_db

    @property
    def limited_gain_db(self) -> float:
        """MPD's `replaygain_limit` keeps the peak within full scale."""
        return min(self.gain_db, -20 * math.log10(self.peak)) if self.peak > 0 else self.gain_db


class ReplayGainTags(NamedTuple):
    track: GainTag | None = None
    album: GainTag | None = None

    @classmethod
    def from_comments(cls, comments: Mapping[str, object], is_opus: bool) -> Self:
        """Opus has its own tags (RFC 7845, section 5.2.1), in units of 1/256 dB."""
        numbers = {
            name.lower(): float(match[0])
            for name, value in comments.items()
            if (match := _NUMBER_PATTERN.match(str(value[-1] if isinstance(value, list) else value)))
        }

        def parse_tag(scope: str) -> GainTag | None:
            if is_opus:
                gain_db = numbers.get(f"r128_{scope}_gain", math.nan) / 256 + REPLAY_GAIN_LUFS - R128_LUFS
            else:
                gain_db = numbers.get(f"replaygain_{scope}_gain", math.nan)
            peak = 0.0 if is_opus else numbers.get(f"replaygain_{scope}_peak", 0.0)
            return GainTag(gain_db, peak) if abs(gain_db) <= MAX_TAG_GAIN_DB else None

        return cls(parse_tag("track"), parse_tag("album"))

    def get_applied_gain_db(self, mode: str, is_random: bool) -> float:
        """Return the gain that MPD applies in the ReplayGain `mode`, without its configured preamp."""
        prefers_album = mode == "album" or (mode == "auto" and not is_random)
        tag = (self.album or self.track) if prefers_album else (self.track or self.album)
        return tag.limited_gain_db if tag and mode != "off" else 0.0


def read_replay_gain_tags(address: MpdAddress, uri: str, music_directory: Path | None = None) -> ReplayGainTags:
    """Blocks on the file. A stream or an unreadable file has no tags.

    Without `music_directory` MPD reads them, but its `readcomments` omits those of a CUE track, and in 0.23 of Opus.
    """
    comments: Mapping[str, object] = {}
    if "://" not in uri and music_directory:
        comments = read_raw_tags(music_directory / uri_to_path(uri))
    elif "://" not in uri and is_transmittable(uri):
        with closing(MpdClient(address)) as mpd, suppress(MpdCommandError, MpdConnectionClosedError):
            comments = mpd.call("readcomments", uri)
    return ReplayGainTags.from_comments(comments, uri.lower().endswith(".opus"))
