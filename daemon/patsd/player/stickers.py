"""The likes and ratings that myMPD and Cantata store as MPD stickers."""

from itertools import batched
from typing import Literal

from pats_protocol.errors import PatsError
from patsd.player.connection import MpdClient, MpdConnectionClosedError
from patsd.player.queries import list_songs

type StickerVerdict = Literal["liked", "rejected"]

# By sticker name, in ascending precedence, then by value without leading zeros. A star is 2 points; like=1 is neutral.
_VERDICTS: dict[str, dict[str, StickerVerdict]] = {
    "rating": {"1": "rejected", "2": "rejected", "8": "liked", "9": "liked", "10": "liked"},
    "like": {"0": "rejected", "2": "liked"},
}
SONGS_PER_REQUEST = 100


def read_sticker_verdicts(mpd: MpdClient) -> dict[str, StickerVerdict]:
    """Return the verdicts by URI."""
    if "sticker" not in mpd.call("commands"):
        raise PatsError("this MPD has no `sticker_file`, or does not give us the admin permission", "no_stickers")
    return {
        uri: verdict
        for name, verdict_by_value in _VERDICTS.items()
        for uri, value in _read_sticker_values(mpd, name).items()
        if (digits := value.strip()) and (verdict := verdict_by_value.get(digits.lstrip("0") or "0"))
    }


def _read_sticker_values(mpd: MpdClient, name: str) -> dict[str, str]:
    try:
        return {song["file"]: song["sticker"].partition("=")[2] for song in mpd.call("sticker_find", "song", "", name)}
    except MpdConnectionClosedError:  # output buffer overflow; `sticker find` has no `window` before MPD 0.24
        values: dict[str, str] = {}
        for uris in batched((song["file"] for song in list_songs(mpd)), SONGS_PER_REQUEST, strict=False):
            responses = mpd.run_command_list([("sticker_list", "song", uri) for uri in uris])
            values |= {uri: stickers[name] for uri, stickers in zip(uris, responses, strict=True) if name in stickers}
        return values
