"""Gradual volume changes that yield to the listener and are rolled back after a crash."""

from patsd.jukebox.controllers.playback import PlaybackController
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.store.database import Database

STEP_INTERVAL_S = 0.1
_STORE_KEY = "volume before ramp"


class VolumeRamp:
    """Between `begin_ramp` and `end_ramp`, sets fractions of a full volume. Without a mixer it does nothing."""

    def __init__(self, database: Database, playback: PlaybackController, tracker: PlaybackTracker) -> None:
        self._database, self._playback, self._tracker = database, playback, tracker
        self.full_volume = database.get_value(_STORE_KEY, int) or None
        """Set during a ramp, and at start-up if a crash interrupted one."""
        self._expected_volume: int | None = None

    async def begin_ramp(self, full_volume: int | None = None) -> None:
        """By default the current volume is the full one."""
        await self.end_ramp()
        self._expected_volume = self._playback.get_state().volume
        if self._expected_volume is not None:
            self.full_volume = full_volume or self._expected_volume
            await self._database.run_async(self._database.set_value, _STORE_KEY, self.full_volume)

    async def set_fraction(self, fraction: float) -> bool:
        """Return False, and change nothing, if someone else has changed the volume during the ramp."""
        async with self._tracker.lock.acquire():
            if self.full_volume is None:
                return True
            await self._playback.refresh_state()
            if self._playback.get_state().volume != self._expected_volume:
                return False
            if (volume := round(self.full_volume * fraction)) != self._expected_volume:
                await self._playback.set_volume(volume, is_relative=False)
                self._expected_volume = self._playback.get_state().volume  # a hardware mixer rounds it
            return True

    async def end_ramp(self) -> None:
        """Restore the full volume, unless someone else has set another."""
        async with self._tracker.lock.acquire():
            if self.full_volume is None:
                return
            await self._tracker.send_command("ping")  # during an outage, keep the state for a later attempt
            if self._expected_volume is None:  # after a crash
                self._expected_volume = self._playback.get_state().volume
            await self.set_fraction(1.0)
            self.full_volume = self._expected_volume = None
            await self._database.run_async(self._database.set_value, _STORE_KEY, 0)
