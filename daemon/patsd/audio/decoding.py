"""Decodes packets into blocks of samples, skipping corrupt packets."""

import math
from collections.abc import Iterator
from itertools import islice

import av

from patsd.audio.audio_file import AudioFile, Packet
from patsd.audio.errors import BadAudioError

PRE_ROLL_S = 0.05
"""Decoded and discarded after a seek, because a lossy frame depends on its predecessors."""
SAMPLE_RATES_HZ = range(1000, 6_200_000)
"""FFmpeg decodes DSD1024 at 6.144 MHz."""
BLOCK_SAMPLE_COUNT = 49152
"""Large enough to amortize the Python overhead per frame, small enough to bound memory at high sample rates."""
MAX_BATCH_PACKETS = 48
MAX_CORRUPT_PACKETS = 200


def decode_blocks(audio_file: AudioFile, start_s: float, duration_s: float) -> Iterator[av.AudioFrame]:
    """Yield at least `duration_s` of audio, unless the song ends or MAX_CORRUPT_PACKETS is reached."""
    is_self_contained = audio_file.stream.codec_context.codec.lossless or (audio_file.is_whole_file and not start_s)
    pre_roll_s = 0 if is_self_contained else PRE_ROLL_S
    packets = audio_file.read_packets(start_s - pre_roll_s)
    remaining_s, batch_size, corrupt_count = duration_s, 1, 0
    while remaining_s > 0 and corrupt_count < MAX_CORRUPT_PACKETS and (batch := list(islice(packets, batch_size))):
        blocks = _concatenate_frames(_decode_packets(batch))
        if not blocks:
            corrupt_count += len(batch)
            continue
        decoded_s = sum(map(_get_duration_s, blocks))
        if pre_roll_s > 0:
            pre_roll_s -= decoded_s
            continue
        yield from blocks
        remaining_s -= decoded_s
        next_block_s = min(remaining_s, BLOCK_SAMPLE_COUNT / blocks[-1].sample_rate)
        batch_size = min(math.ceil(next_block_s / decoded_s * len(batch)), MAX_BATCH_PACKETS)


def _decode_packets(packets: list[Packet]) -> list[av.AudioFrame]:
    frames = []
    for packet in packets:
        try:
            frames += packet.decode()
        except av.FFmpegError:
            continue
    return frames


def _concatenate_frames(frames: list[av.AudioFrame]) -> list[av.AudioFrame]:
    """Return one block per run of frames with the same sample rate and channel layout."""
    fifos = [fifo := av.AudioFifo()]
    for frame in frames:
        frame.pts = None
        try:
            fifo.write(frame)
        except ValueError:
            fifos.append(fifo := av.AudioFifo())
            fifo.write(frame)
    return [block for fifo in fifos if (block := fifo.read())]


def _get_duration_s(block: av.AudioFrame) -> float:
    if block.sample_rate not in SAMPLE_RATES_HZ:
        supported_range = f"{SAMPLE_RATES_HZ.start:,} to {SAMPLE_RATES_HZ.stop:,}"
        raise BadAudioError(f"has a sample rate of {block.sample_rate:,} Hz, outside {supported_range}")
    return block.samples / block.sample_rate
