"""Listening contexts and their feedback. Each signal is stored first, then applied to the curator."""

import logging
import unicodedata
from collections.abc import Awaitable, Callable, Sequence

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.fields import format_suggestion
from patsd.engine import Curator, Signal, interleave_signals
from patsd.engine.explanation.rule_summary import Rule
from patsd.engine.journeys import Rating
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.tasks import run_in_thread
from patsd.library.columns import normalize_value
from patsd.store.database import Database, StoreError
from patsd.store.history import HistoryStore
from patsd.store.ratings import RatingStore
from patsd.store.restrictions import RestrictionStore

DEFAULT_CONTEXT = "default"

log = logging.getLogger(__name__)


class ContextRegistry:
    def __init__(self, database: Database, library_manager: LibraryManager) -> None:
        self._database, self._library_manager = database, library_manager
        self._history, self._ratings = HistoryStore(database), RatingStore(database)
        self._restrictions = RestrictionStore(database)
        self._loaded_names: set[str] = set()
        """Contexts that the current curator holds. The others are loaded on first use."""
        self.active = database.get_value("context", str) or DEFAULT_CONTEXT
        if not self._history.find_context(self.active):
            self._history.add_context(self.active)
        self.names = self._history.list_contexts()
        self.rename_listeners: list[Callable[[str, str], Awaitable[None]]] = []
        self.active_verdicts = self._history.get_verdicts(self.active)
        """By URI. Cached, so that publishing the state never reads the disk."""

    def resolve_name(self, context: str | None) -> str:
        """Return the context's name as first spelled, whether or not it exists. None means the active context."""
        if context is None:
            return self.active
        name = _normalize_name(context)
        if not name or any(unicodedata.category(character) == "Cc" for character in name):
            raise BadArgument(f"a context needs a name that can be read, not {context!r}")
        return self.find_name(name) or name

    def find_name(self, text: str) -> str | None:
        """Return the existing context whose name equals `text`, ignoring case."""
        key = normalize_value(_normalize_name(text))
        return next((name for name in self.names if normalize_value(name) == key), None)

    async def ensure_context(self, context: str | None) -> str:
        """Like `resolve_name`, and create the context if it is new."""
        if (name := self.resolve_name(context)) in self.names:
            return name

        def create_context() -> list[str]:
            if not self._history.find_context(name):  # a concurrent command may have created it
                self._history.add_context(name)
            return self._history.list_contexts()

        self.names = await self._database.run_async(create_context)
        return self.resolve_name(name)

    async def activate_context(self, context: str) -> None:
        if context != self.active:
            await self._database.run_async(self._database.set_value, "context", context)
            self.active_verdicts = await self._database.run_async(self._history.get_verdicts, context)
            self.active = context

    async def delete_context(self, context: str) -> None:
        """If `context` is the active one, the default context becomes active."""
        await self._database.run_async(self._history.delete_context, context)
        self.names = [name for name in self.names if name != context]
        await self.invalidate_context(context)
        if self._library_manager.is_loaded:
            self._library_manager.snapshot.curator.delete_context(context)
        if context == self.active:
            await self.activate_context(await self.ensure_context(DEFAULT_CONTEXT))

    async def rename_context(self, context: str, name: str, merge: bool) -> tuple[str, str]:
        """With `merge`, `name` may be another context, whose limits stay. Return the old and the new name."""
        if (old_name := self.find_name(context)) is None:
            raise BadArgument(f"there is no context {context!r}{format_suggestion(context, self.names)}")
        if (new_name := self.resolve_name(name)) == old_name or new_name not in self.names:
            new_name = _normalize_name(name)
            await self._database.run_async(self._history.rename_context, old_name, new_name)
        elif merge:
            await self._database.run_async(self._history.merge_context, old_name, new_name)
        else:
            raise PatsError(f"there is a context {new_name!r} already; give `merge` to join the two", "exists")
        self.names = await self._database.run_async(self._history.list_contexts)
        await self.invalidate_context(new_name)
        if old_name == self.active:
            await self.activate_context(new_name)
        for listener in self.rename_listeners:
            await listener(old_name, new_name)
        return old_name, new_name

    async def load_curator(self, context: str) -> Curator:
        """Return the current curator with `context` loaded. Another `await` may replace it."""
        if context not in self._loaded_names:
            bans, limits, signals, ratings = await self._database.run_async(
                lambda: (
                    self._restrictions.load_bans(),
                    self._restrictions.load_limits(context),
                    self._history.load_signals(context),
                    self._ratings.load_ratings(context),
                )
            )
            curator = self._library_manager.snapshot.curator
            if not self._loaded_names:
                curator.set_bans(**bans)
            for name in self._loaded_names.difference(self.names):  # queries for unknown contexts must not accumulate
                curator.delete_context(name)
                self._loaded_names.remove(name)
            curator.set_limits(context, limits)
            curator.replace_signals(context, signals)
            curator.replace_ratings(context, [Rating(rating.uris, rating.good) for rating in ratings.values()])
            self._loaded_names.add(context)
        return self._library_manager.snapshot.curator

    def unload_contexts(self) -> None:
        """Call after the bans or the curator changed."""
        self._loaded_names.clear()

    async def invalidate_context(self, context: str) -> None:
        """Call after the stored signals, ratings or limits of `context` changed."""
        self._loaded_names.discard(context)
        if context == self.active:
            self.active_verdicts = await self._database.run_async(self._history.get_verdicts, context)

    async def prepare_journey_models(self, context: str) -> None:
        """Fit the context's playlist classifier in a thread, so that planning a journey does not."""
        if (curator := await self.load_curator(context)).library:
            await run_in_thread(curator.get_ratings(context).precompute_models)

    async def add_explicit_feedback(self, context: str, signals: Sequence[Signal], is_picked: bool) -> Rule | None:
        """Store one undoable batch durably. Return a rule that it made the context learn, if any."""
        curator = await self.load_curator(context)
        signals = curator.attach_seeds(context, interleave_signals(signals))
        previous_rules = curator.summarize_rules(context).rules
        known_keys = {(rule.preferred, *rule.attributes) for rule in previous_rules}
        await self._database.run_async(self._history.add_feedback_batch, context, signals, is_picked)
        self._apply_signals(context, signals)
        rules = (await self.load_curator(context)).summarize_rules(context).rules
        return next((rule for rule in rules if (rule.preferred, *rule.attributes) not in known_keys), None)

    async def add_implicit_feedback(self, context: str, signal: Signal, is_picked: bool = False) -> None:
        if self._library_manager.is_loaded:
            (signal,) = self._library_manager.snapshot.curator.attach_seeds(context, [signal])
        try:
            await self._database.run_async(self._history.add_implicit_feedback, context, signal, is_picked)
        except StoreError as error:  # a full disk must not stop playback
            log.warning("%s", error)
        self._apply_signals(context, [signal])

    def _apply_signals(self, context: str, signals: Sequence[Signal]) -> None:
        if context in self._loaded_names:
            self._library_manager.snapshot.curator.add_signals(context, signals)
        if context == self.active:
            self.active_verdicts |= {uri: kind for uri, kind, _ in signals if kind in ("liked", "rejected")}


def _normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())
