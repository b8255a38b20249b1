"""Rhythm descriptors derived from the onset envelopes."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from patsd.audio.descriptors import onsets
from patsd.audio.descriptors.stft import FRAME_RATE_HZ
from patsd.audio.descriptors.tempo import compute_pulse_clarity, estimate_tempo
from patsd.audio.samples import FloatArray

PEAK_RADIUS_S, LOCAL_MEAN_WINDOW_S, MIN_PEAK_PROMINENCE = 0.05, 0.4, 0.1
MIN_MEAN_ONSET_STRENGTH = 0.003
"""The envelope of a stationary tone is below this value, and only numerical noise."""
MIN_PULSE_CLARITY, REFERENCE_DURATION_S = 0.1, 30.0
"""Aperiodic onsets reach a pulse clarity of about 0.08 in 30 s by chance, and more in shorter audio, as 1/sqrt(t)."""
BUSYNESS_BINS = slice(*np.searchsorted(onsets.MODULATION_FREQUENCIES_HZ, [0.5, 25]))
DB_PER_LOG_POWER = 10 / np.log(10)


@dataclass(frozen=True, slots=True)
class Rhythm:
    onset_rate: float
    percussiveness: float
    tempo: float | None = None
    pulse: float | None = None
    busyness: float | None = None


def compute_rhythm(mel_powers: list[FloatArray]) -> Rhythm:
    """`mel_powers` has one array of shape (n_mel_bands, n_frames) per excerpt."""
    excerpt_envelopes = [onsets.compute_onset_envelopes(excerpt) for excerpt in mel_powers]
    full_band_envelopes = [envelopes[onsets.FULL_BAND] for envelopes in excerpt_envelopes]
    frame_count = sum(map(len, full_band_envelopes))
    duration_s = frame_count / FRAME_RATE_HZ
    mean_onset_strength = sum(float(envelope.sum()) for envelope in full_band_envelopes) / frame_count
    onset_rate = sum(map(_count_onsets, full_band_envelopes)) / duration_s
    percussiveness_db = float(mean_onset_strength * DB_PER_LOG_POWER)

    spectra = onsets.compute_onset_spectra(excerpt_envelopes)
    if spectra is None or mean_onset_strength < MIN_MEAN_ONSET_STRENGTH:
        return Rhythm(onset_rate, percussiveness_db)
    tempo_bpm = estimate_tempo(spectra)
    clarities = compute_pulse_clarity(spectra, tempo_bpm)
    # One envelope suffices: a bass drum under sustained chords is barely periodic in the full band.
    has_beat = clarities.max() >= MIN_PULSE_CLARITY * max(REFERENCE_DURATION_S / duration_s, 1) ** 0.5
    pulse, busyness_hz = float(clarities[onsets.FULL_BAND]), _compute_busyness_hz(spectra.magnitudes[onsets.FULL_BAND])
    return Rhythm(onset_rate, percussiveness_db, tempo_bpm if has_beat else None, pulse, busyness_hz)


def _count_onsets(envelope: FloatArray) -> int:
    """Pick peaks as in Böck, Krebs and Schedl (2012)."""
    prominences = envelope - uniform_filter1d(envelope, round(LOCAL_MEAN_WINDOW_S * FRAME_RATE_HZ))
    is_peak = envelope == maximum_filter1d(envelope, 2 * round(PEAK_RADIUS_S * FRAME_RATE_HZ) + 1)
    return int(np.count_nonzero(is_peak & (prominences > MIN_PEAK_PROMINENCE)))


def _compute_busyness_hz(magnitudes: FloatArray) -> float:
    """Return the centroid of the modulation spectrum."""
    return float(np.average(onsets.MODULATION_FREQUENCIES_HZ[BUSYNESS_BINS], weights=magnitudes[BUSYNESS_BINS] + 1e-20))
