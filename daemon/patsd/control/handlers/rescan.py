"""The `rescan` verb."""

import asyncio
from pathlib import Path

from pats_protocol.verbs import library as verbs
from patsd.jukebox.tasks import run_in_thread
from patsd.player.address import MpdAddress
from patsd.player.encoding import format_name
from patsd.player.music_tree import rescan_music


class RescanHandler:
    def __init__(self, address: MpdAddress, music_directory: Path | None) -> None:
        self._address, self._music_directory = address, music_directory
        self._lock = asyncio.Lock()  # an unreachable NAS blocks one thread, not one per command

    async def handle_rescan(self, command: verbs.Rescan) -> verbs.RescanResult:
        async with self._lock:
            skipped = await run_in_thread(lambda: rescan_music(self._address, self._music_directory, command.force))
        text = "Looking for new music."
        if skipped:
            names = ", ".join(map(format_name, skipped[:10])) + (" and more" if len(skipped) > 10 else "")
            text += f" Empty or not mounted: {names}. Their songs stay; `force` drops them."
        return verbs.RescanResult(skipped, text=text)
