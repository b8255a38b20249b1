"""Handlers for the verbs that give, list or revert verdicts."""

from dataclasses import dataclass

from msgspec import UNSET

from pats_protocol.verbs import verdicts as verbs
from patsd.engine import SignalKind
from patsd.jukebox.controllers.feedback import FeedbackController
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.serializers import format_song_name, serialize_song


@dataclass
class VerdictHandler:
    feedback: FeedbackController
    radio: RadioController

    async def handle_like(self, command: verbs.Like) -> verbs.VerdictResult:
        note = self._note_new_context(command.context)
        song, context = await self.feedback.like_song(command.song, command.context)
        text = f"Liked {format_song_name(song)} for {context}.{note}"
        return verbs.VerdictResult(context, serialize_song(song), text=text)

    async def handle_reject(self, command: verbs.Reject) -> verbs.VerdictResult:
        note = self._note_new_context(command.context)
        song, context, successor, is_repeat = await self.feedback.reject_song(command.song, command.context)
        text = f"Rejected {format_song_name(song)} for {context}.{note}"
        text += f"\nNow: {format_song_name(successor)}." if successor else ""
        return verbs.VerdictResult(context, serialize_song(song), is_repeat or UNSET, text=text)

    async def handle_judge(self, command: verbs.Judge) -> verbs.JudgeResult:
        queries: dict[SignalKind, list[str]] = {
            "kept": command.kept,
            "liked": command.liked,
            "rejected": command.rejected,
        }
        note = self._note_new_context(command.context)
        context = await self.feedback.judge_songs(queries, command.context)
        summary = ", ".join(f"{len(songs)} {kind}" for kind, songs in queries.items() if songs)
        return verbs.JudgeResult(context, *map(len, queries.values()), text=f"For {context}: {summary}.{note}")

    async def handle_verdicts(self, command: verbs.Verdicts) -> verbs.VerdictUris | verbs.VerdictSongs:
        if command.latest:
            liked, rejected = await self.feedback.list_latest_songs(command.context, command.latest)
            return verbs.VerdictSongs([*map(serialize_song, liked)], [*map(serialize_song, rejected)])
        return verbs.VerdictUris(*await self.feedback.list_verdict_uris(command.context))

    async def handle_undo(self, command: verbs.Undo) -> verbs.UndoResult:
        context, verdicts, ban_name = await self.feedback.undo_last_change(command.context)
        if ban_name:
            return verbs.UndoResult(context, {}, text=f"Took back the ban of {ban_name}.")
        subject = f"{len(verdicts)} verdicts"
        if len(verdicts) == 1:
            song, kind = verdicts[0]
            subject = f"the {'rejection' if kind == 'rejected' else 'like'} of {format_song_name(song)}"
        kinds: dict[str, str] = {song.uri: kind for song, kind in verdicts}
        return verbs.UndoResult(context, kinds, text=f"Took back {subject} for {context}.")

    async def handle_forget(self, command: verbs.Forget) -> verbs.ForgetResult:
        if command.song is None:
            context = await self.feedback.forget_context(command.context)
            return verbs.ForgetResult(context=context, text=f"Forgot all about {context}.")
        song, context = await self.feedback.forget_song(command.song, command.context)
        text = f"Forgot {format_song_name(song)} for {context}."
        return verbs.ForgetResult(context, serialize_song(song), text=text)

    async def handle_stickers(self, command: verbs.Stickers) -> verbs.StickersResult:
        signals, context = await self.feedback.import_stickers(command.context)
        liked, rejected = (sum(signal.kind == kind for signal in signals) for kind in ("liked", "rejected"))
        text = f"Took {liked} likes and {rejected} rejections into {context}."
        return verbs.StickersResult(context, liked, rejected, text=text)

    def _note_new_context(self, name: str | None) -> str:
        """A verdict creates its context, so a mistyped name must not go unnoticed."""
        return " That is a new context." if name and not self.radio.has_context(name) else ""
