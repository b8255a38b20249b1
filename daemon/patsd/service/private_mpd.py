"""The MPD instance that patsd runs when the user has none."""

import asyncio
import logging
import os
import shlex
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from pats_protocol.connection_config import write_private_file
from pats_protocol.errors import PatsError
from patsd.jukebox.output_status import OutputStatus
from patsd.jukebox.tasks import run_in_thread, spawn_task
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient
from patsd.service.audio_devices import NULL_OUTPUT, AudioOutput, find_output, list_cards
from patsd.service.process_supervisor import SupervisedProcess, wait_for_free_port, wait_for_predecessor
from patsd.service.settings import Settings

INITIAL_VOLUME = 50  # -19 dB
MAX_SOCKET_PATH_BYTES = 100
DEVICE_POLL_INTERVAL_S = 2.0
STATE_SAVE_DELAY_S = 0.2
DISABLE_MAD_DECODER = 'decoder {\nplugin "mad"\nenabled "no"\n}'
"""Unlike mpg123 and FFmpeg, libmad's plugin applies the gain in a LAME header, which `readcomments` does not show."""

log = logging.getLogger(__name__)


class PrivateMpd:
    def __init__(self, settings: Settings, music: Path, password: str | None, output_status: OutputStatus) -> None:
        if settings.mpd_port and not password:
            raise PatsError("--mpd-port needs a password; use --mpd-password-file or PATSD_MPD_PASSWORD")
        if password and "@" in password:
            raise PatsError("MPD cannot take a password with an @ in it")
        self._settings, self._music_directory, self._password = settings, music, password
        self._output_status, self._directory = output_status, settings.state / "mpd"
        (self._directory / "playlists").mkdir(parents=True, exist_ok=True)
        socket_path = self._directory / "socket"
        if len(os.fsencode(socket_path)) > MAX_SOCKET_PATH_BYTES:
            socket_path = Path(tempfile.mkdtemp(prefix="patsd-")) / "socket"
        self.address = MpdAddress(str(socket_path))
        arguments = ["--no-daemon", "--stderr", str(self._directory / "mpd.conf")]
        self._process = SupervisedProcess("mpd", arguments, self.address.is_reachable)

    async def start(self) -> None:
        """Start MPD now, or in the background once a missing sound device appears."""
        settings = self._settings
        if settings.mpd_port:
            await wait_for_free_port(settings.listen, settings.mpd_port, "--mpd-port")
        await wait_for_predecessor(self.address.is_reachable)
        if output := await self._find_output():
            await self._start_process(output)
        else:
            card_ids = ", ".join(card.id for card in await run_in_thread(list_cards)) or "none"
            self._report_problem(f"waiting for the sound device {settings.sound_device!r} (present: {card_ids})")
        log.info("for mpc: MPD_HOST=%s", shlex.quote(self.address.host))
        spawn_task(self._wait_for_device(output))

    async def stop(self) -> None:
        await self._process.stop()
        if (socket_directory := Path(self.address.host).parent) != self._directory:
            await run_in_thread(lambda: shutil.rmtree(socket_directory, ignore_errors=True))

    async def _find_output(self) -> AudioOutput | None:
        return await run_in_thread(lambda: find_output(self._settings.sound_device))

    def _report_problem(self, problem: str) -> None:
        self._output_status.problem = problem
        log.warning("%s", problem)

    async def _start_process(self, output: AudioOutput) -> None:
        self._output_status.is_silent, self._output_status.problem = output is NULL_OUTPUT, None
        log.info("sound device: %s", output.description)
        if output is NULL_OUTPUT and self._settings.sound_device is None:
            self._report_problem("this machine has no sound device, so the music plays silently")
        await run_in_thread(lambda: self._prepare_files(output))
        await self._process.start()

    async def _wait_for_device(self, output: AudioOutput | None) -> None:
        """Restart MPD on a USB DAC that enumerates late or is plugged in later."""
        while output is None or (output is NULL_OUTPUT and self._settings.sound_device is None):
            await asyncio.sleep(DEVICE_POLL_INTERVAL_S)
            if (new_output := await self._find_output()) and new_output != output:
                with closing(MpdClient(self.address)) as mpd, suppress(PatsError):
                    await run_in_thread(lambda: mpd.call("pause", 1))  # silent playback must not resume audibly
                    await asyncio.sleep(STATE_SAVE_DELAY_S)
                await self._process.stop()
                await self._start_process(output := new_output)

    def _prepare_files(self, output: AudioOutput) -> None:
        state_file = self._directory / "state"
        if not state_file.exists() or "sw_volume: " not in state_file.read_text(errors="replace"):
            state_file.write_text(f"sw_volume: {INITIAL_VOLUME}\n")
        _archive_corrupt_stickers(self._directory / "stickers")
        write_private_file(self._directory / "mpd.conf", os.fsencode(self._build_config(output)))

    def _build_config(self, output: AudioOutput) -> str:
        """`auto_update` stays off: `MusicMonitor` replaces it."""
        directory, settings = self._directory, self._settings
        options = [
            ("music_directory", self._music_directory),
            ("playlist_directory", directory / "playlists"),
            ("db_file", directory / "database"),
            ("sticker_file", directory / "stickers"),
            ("state_file", directory / "state"),
            ("state_file_interval", 1),  # seconds after a change; not periodic
            ("restore_paused", "yes"),
            ("replaygain", "track"),
            ("zeroconf_enabled", "no"),
            ("log_level", "warning"),
            ("bind_to_address", self.address.host),
        ]
        if settings.mpd_port:
            permissions = "read,add,player,control,admin"
            options += [("bind_to_address", settings.listen or "any"), ("port", settings.mpd_port)]
            options += [("password", f"{self._password}@{permissions}"), ("local_permissions", permissions)]
        if settings.crossfade:  # MPD crossfades only between songs of one sample format
            options.append(("audio_output_format", "*:24:2"))
        output_options = [("type", output.plugin), ("name", "patsd"), ("mixer_type", "software")]
        output_options += [("device", output.device)] if output.device else []
        lines = [*map(_format_option, options), "audio_output {", *map(_format_option, output_options), "}"]
        return "\n".join([*lines, *[DISABLE_MAD_DECODER] * (settings.loudness_normalization != "off"), ""])


def _archive_corrupt_stickers(path: Path) -> None:
    """MPD rebuilds a corrupt song database, but does not start with a corrupt sticker database."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("SELECT * FROM sqlite_master")
    except sqlite3.OperationalError:  # a full disk, for example, is not corruption
        pass
    except sqlite3.DatabaseError:
        log.warning("MPD's stickers are damaged; they are kept in %s", path.rename(f"{path}.damaged"))


def _format_option(option: tuple[str, object]) -> str:
    name, value = option
    escaped = str(value).replace("\\", "\\\\").replace('"', '\\"')
    return f'{name} "{escaped}"'
