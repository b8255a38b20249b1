"""The effective speech settings, and the renderer for their voice."""

from pathlib import Path

from pats_protocol.verbs.speech import AUTO_VOICE, SpeechSettings
from patsd.jukebox.speech_renderer import SpeechRenderer
from patsd.speech.overrides import Override, Overrides, apply_overrides, filter_valid_overrides
from patsd.store.database import Database


class SpeechPreferences:
    def __init__(
        self, database: Database, configured: SpeechSettings, initial: SpeechSettings, model_directory: Path
    ) -> None:
        """Overrides are validated against `configured` and applied to `initial`, whose mode depends on the MPD."""
        self._database, self._configured = database, configured
        self._overrides = filter_valid_overrides(database.get_value("speech", Overrides) or {}, configured)
        self.settings = apply_overrides(self._overrides, initial)
        self.renderer = SpeechRenderer(self.settings.voice, self.settings.rate, model_directory)

    async def update_settings(self, values: dict[str, object]) -> None:
        """A new voice or rate must render a text before it is stored."""
        overrides = {name: Override(getattr(self._configured, name), value) for name, value in values.items()}
        requested, renderer = apply_overrides(overrides, self.settings), self.renderer
        if (requested.voice, requested.rate) != (renderer.voice, renderer.rate):
            renderer = SpeechRenderer(requested.voice, requested.rate, renderer.model_directory)
            if values.get("voice", AUTO_VOICE) != AUTO_VOICE:
                await renderer.download_model()
            await renderer.render_text("Liked.")
            self.renderer.stop_processes()
        await self._database.run_async(lambda: self._save_overrides(overrides))
        self.settings, self.renderer = apply_overrides(overrides, self.settings), renderer

    def _save_overrides(self, overrides: Overrides) -> None:
        self._database.set_value("speech", self._overrides | overrides)
        self._overrides |= overrides
