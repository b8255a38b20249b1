"""Handlers for the verbs that read or edit the library."""

from dataclasses import dataclass

from pats_protocol.verbs import library as verbs
from pats_protocol.verbs.explanation import Cover, CoverResult
from pats_protocol.verbs.playlists import Search, SearchResult
from patsd.jukebox.controllers.library import LibraryController
from patsd.jukebox.controllers.playlists import PlaylistController
from patsd.jukebox.controllers.song_table import SongTableController
from patsd.jukebox.sequence_resolver import SequenceResolver
from patsd.jukebox.serializers import format_song_name, serialize_song
from patsd.library import Value
from patsd.library.grouping.content_types import describe_exclusion
from patsd.library.query.browse import BrowseEntry
from patsd.library.schema import sort_attribute_names

MAX_EXAMPLE_URIS = 5


@dataclass
class LibraryHandler:
    library: LibraryController
    song_table: SongTableController
    sequences: SequenceResolver
    playlists: PlaylistController

    async def handle_search(self, command: Search) -> SearchResult:
        songs, *groups = (await self.sequences.create_finder()).search_library(command.text, command.limit)
        albums, artists = ([*map(_serialize_group, entries)] for entries in groups)
        playlists = self.playlists.search_names(command.text)[: command.limit]
        return SearchResult([*map(serialize_song, songs)], albums, artists, playlists)

    async def handle_browse(self, command: verbs.Browse) -> verbs.SongPage | verbs.GroupPage:
        page = await self.library.browse_library(command)
        text = f"{page.offset + 1:,} to {page.offset + len(page.entries):,}" if page.entries else "None"
        text += f" of {page.total:,} {command.kind}."
        if command.kind == "songs":
            songs = [serialize_song(entry.song) for entry in page.entries]
            return verbs.SongPage(page.offset, page.total, page.letters, songs, text=text)
        groups = [*map(_serialize_group, page.entries)]
        return verbs.GroupPage(page.offset, page.total, page.letters, groups, text=text)

    async def handle_song(self, command: verbs.Song) -> verbs.SongResult:
        song, sources = await self.library.get_song_sources(command.song)
        attributes = [
            verbs.SongAttribute(name, _narrow_to_int(song.attributes[name]), sources.get(name, "derived"))
            for name in sort_attribute_names(song.attributes)
            if not name.startswith("_" if command.all else ("_", "mfcc_"))
        ]
        failure = song.get_text("_failure") or None
        text = f"{format_song_name(song)}\n{song.uri}" + (f" {failure}" if failure else "")
        if blanked_names := song.get_text("_blanked"):
            text += f"\nBlanked by an edit: {blanked_names}."
        if exclusion := describe_exclusion(song):
            text += f"\nLeft out of playlists: {exclusion}. `edit content_type=music` includes it."
        return verbs.SongResult(serialize_song(song), attributes, failure, exclusion, text=text)

    async def handle_cover(self, command: Cover) -> CoverResult:
        song, jpeg = await self.library.get_cover(command.song, command.size)
        text = (
            f"A cover of {len(jpeg):,} bytes; --json shows it." if jpeg else f"{format_song_name(song)} has no cover."
        )
        return CoverResult(song.uri, jpeg, text=text)

    async def handle_edit(self, command: verbs.Edit) -> verbs.EditResult:
        song, plan = await self.library.edit_attributes(command)
        song_count = len(plan.changes)
        target = f"the {song_count} songs of {song.album}" if song_count > 1 else format_song_name(song)
        actions = {
            "Edited": plan.edited_names,
            "Blanked": plan.blanked_names,
            "Took back the edit of": plan.reverted_names,
        }
        sentences = [f"{action} {', '.join(names)} of {target}." for action, names in actions.items() if names]
        return verbs.EditResult(song_count, text=" ".join(sentences))

    async def handle_lookup(self, command: verbs.Lookup) -> verbs.LookupResult:
        if (job := await self.library.control_lookup(command)) is None:
            return verbs.LookupResult(running=False, text="No look-up has been asked for.")
        is_running, counts = not (job.task.done() or job.stop_event.is_set()), job.status_counts
        summary = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        text = f"Looked up {counts.total():,} of {job.song_count:,}: {summary}."
        if is_running:
            text += " It goes on, at about three seconds a song; `lookup --progress` tells how far it is."
        if job.error:
            text += f" It ended early: {job.error}."
        return verbs.LookupResult(is_running, job.song_count, **counts, text=text)

    async def handle_export(self, command: verbs.Export) -> verbs.ExportResult:
        return verbs.ExportResult(*await self.song_table.export_chunk(command.ticket))

    async def handle_import(self, command: verbs.Import) -> verbs.ImportResult | verbs.ImportTicket:
        if isinstance(result := await self.song_table.import_chunk(command), str):
            return verbs.ImportTicket(result)
        song_count, analysed_count, value_count, overridden_count, unknown_uris, ignored_duration_count = result
        text = f"Songs in the table: {song_count:,}. New or changed values: {value_count:,}."
        if analysed_count:
            text += f" Songs that got audio features: {analysed_count:,}."
        if overridden_count:
            text += f"\nValues that stay as you edited them: {overridden_count:,}."
        if ignored_duration_count:
            text += f"\nDurations left out, since they differ from the measured ones: {ignored_duration_count:,}."
        if unknown_uris:
            examples = ", ".join(repr(uri[:200]) for uri in unknown_uris[:MAX_EXAMPLE_URIS])
            text += f"\nLeft out, since they are not in the library: {len(unknown_uris):,}, such as {examples}."
        return verbs.ImportResult(
            song_count, analysed_count, value_count, overridden_count, len(unknown_uris), text=text
        )


def _serialize_group(entry: BrowseEntry) -> verbs.SongGroup:
    return verbs.SongGroup(entry.name, entry.artist, entry.song_count, entry.song.uri)


def _narrow_to_int(value: Value) -> Value:
    """Serialize 1959.0 as 1959."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
