"""Songs that are steady tones of known loudness, and their levels in MPD's recorded output."""

from typing import NamedTuple

import av
import numpy as np
from mutagen.flac import FLAC

from tests.harness.polling import wait_until
from tests.speech.audio_capture import SAMPLE_RATE_HZ

DURATION_S = 40
FRAME_SAMPLES = 882
FRAME_S = FRAME_SAMPLES / SAMPLE_RATE_HZ


class Tone(NamedTuple):
    level_db: float
    """The peak in dBFS, which for these stereo tones is within 0.7 dB of their LUFS."""
    tags: dict[str, object] = {}  # noqa: RUF012
    layout: str = "stereo"


def build_album_tags(album, track, **tags):
    return {"album": album, "artist": f"{album} Band", "tracknumber": track, **tags}


TONES = {
    "loud": Tone(-6),
    "quiet": Tone(-25),
    "medium": Tone(-15),
    "mono": Tone(-10, layout="mono"),
    "tagged": Tone(-8, {"replaygain_track_gain": "-9.4 dB", "replaygain_track_peak": 0.4}),
    "plain-1": Tone(-20, build_album_tags("Plain", 1)),
    "plain-2": Tone(-8, build_album_tags("Plain", 2)),
    "plain-3": Tone(-14, build_album_tags("Plain", 3)),
    "gained-1": Tone(-20, build_album_tags("Gained", 1, replaygain_track_gain=2.3, replaygain_album_gain=-7)),
    "gained-2": Tone(-8, build_album_tags("Gained", 2, replaygain_track_gain=-9.8, replaygain_album_gain=-7)),
}
BINS = {name: 12 + 3 * index for index, name in enumerate(TONES)}
"""Each tone is centred on a bin of a frame's spectrum: 300 to 975 Hz."""


def write_tones(directory):
    """Write at a CD's byte rate, so that MPD decodes as far ahead as it does for real songs."""
    phases = 2 * np.pi * np.arange(DURATION_S * SAMPLE_RATE_HZ) / FRAME_SAMPLES
    for name, (level_db, tags, layout) in TONES.items():
        samples = (10 ** (level_db / 20) * 2**15 * np.sin(BINS[name] * phases)).astype(np.int32) << 16
        with av.open(str(directory / f"{name}.flac"), "w") as file:
            stream = file.add_stream("flac", rate=SAMPLE_RATE_HZ, layout=layout, format="s32")
            frame = av.AudioFrame.from_ndarray(samples.repeat(1 + (layout == "stereo"))[None], "s32", layout)
            frame.sample_rate = SAMPLE_RATE_HZ
            file.mux([*stream.encode(frame), *stream.encode(None)])
        song = FLAC(directory / f"{name}.flac")
        song.update({key: str(value) for key, value in {"title": name, "artist": f"{name} artist", **tags}.items()})
        song.save()


def measure_spectra_db(samples):
    """Return the level in dBFS of each tone in each frame; shape (n_frames, n_tones)."""
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES) / 2**15
    window = np.hanning(FRAME_SAMPLES + 1)[:-1]
    return 20 * np.log10(np.abs(np.fft.rfft(frames * window))[:, [*BINS.values()]] * 4 / FRAME_SAMPLES + 1e-9)


def measure_levels_db(mpd, name):
    """Return the level in dBFS of each recorded frame in which the tone `name` is the strongest."""
    spectra_db, column = measure_spectra_db(mpd.get_samples()), [*TONES].index(name)
    return spectra_db[(spectra_db.argmax(1) == column) & (spectra_db[:, column] > -80), column]


def record_level_db(mpd, name, duration_s=0.4):
    """Wait for `duration_s` more of the tone `name`, and return its level at the end of that time."""
    frame_count = len(measure_levels_db(mpd, name)) + round(duration_s / FRAME_S)
    wait_until(lambda: len(measure_levels_db(mpd, name)) >= frame_count, f"the audio of {name}")
    return float(np.median(measure_levels_db(mpd, name)[-3:]))


def play_to_end(mpd, remaining_s=2.4):
    """Seek to `remaining_s` before the end, and return the name of the song that follows."""
    entry_id = mpd.get_status()["songid"]
    mpd.call("seekcur", DURATION_S - remaining_s)
    wait_until(lambda: mpd.get_status()["songid"] != entry_id, "the next song")
    return mpd.get_current_uri().removesuffix(".flac")


def queue_tones(mpd, *names):
    mpd.run_command_list([("add", f"{name}.flac") for name in names])
