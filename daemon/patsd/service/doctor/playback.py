"""Checks of MPD and the sound device."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from pats_protocol.errors import PatsError
from patsd.child_process import find_program
from patsd.player.connection import MpdClient, MpdCommandError, MpdUnavailableError
from patsd.service.audio_devices import NULL_OUTPUT, find_output, list_cards
from patsd.service.doctor.check_result import CheckContext, CheckResult, get_user_name, make_fault, make_note, make_ok

SOUND_DEVICE_DIRECTORY = Path("/dev/snd")


def check_mpd(context: CheckContext) -> Iterator[CheckResult]:
    address = context.mpd_address
    if context.external_mpd is None:
        try:
            program = find_program("mpd")
        except PatsError:
            yield make_fault("MPD is not installed", "sudo apt install mpd")
            return
        if not (context.is_daemon_running and address.is_reachable()):
            yield make_ok(f"a private one will play, from {program}")
            return
    try:
        with closing(MpdClient(address)) as mpd:
            status, stats, outputs = mpd.run_command_list([("status",), ("stats",), ("outputs",)])
    except MpdUnavailableError as error:
        yield make_fault(str(error), "start it (sudo systemctl start mpd), or correct --mpd")
        return
    except MpdCommandError as error:
        yield make_fault(str(error), "give its password with --mpd-password-file")
        return
    if song_count := int(stats.get("songs", 0)):
        yield make_ok(f"{address} answers, with {song_count:,} songs")
    elif "updating_db" in status:
        yield make_note(f"{address} answers, and is still looking for music")
    else:
        yield make_fault(f"{address} answers, but has no songs", "add music, then run `pats rescan`")
    if not any(output["outputenabled"] == "1" for output in outputs):
        yield make_fault("all its outputs are switched off", "see `mpc outputs`, then `mpc enable 1`")
    if "error" in status:
        yield make_note(f"its last error: {_redact_urls(status['error'])}", "`mpc clearerror` clears it")


def _redact_urls(text: str) -> str:
    """A stream URL may contain a password."""
    return " ".join("(a stream)" if "://" in word else word for word in text.split())


def check_sound(context: CheckContext) -> Iterator[CheckResult]:
    if context.external_mpd:
        yield make_ok("the running MPD has chosen its output")
        return
    device, cards = context.settings.sound_device, ", ".join(f"{card.id} ({card.name})" for card in list_cards())
    output = find_output(device)
    if output is None:
        remedy = "plug it in, or correct --sound-device"
        yield make_fault(f"there is no device {device!r} (present: {cards or 'none'})", remedy)
    elif output is NULL_OUTPUT and device is None:
        remedy = "plug in a USB DAC, or enable the HAT in /boot/firmware/config.txt"
        yield make_fault("this machine has no sound device", remedy)
    elif output.plugin == "alsa" and not any(os.access(path, os.W_OK) for path in SOUND_DEVICE_DIRECTORY.glob("pcm*p")):
        yield make_fault(
            f"{get_user_name()} may not open {output.description}", f"sudo usermod -aG audio {get_user_name()}"
        )
    else:
        yield make_ok(output.description + (f"; present: {cards}" if cards else ""))
