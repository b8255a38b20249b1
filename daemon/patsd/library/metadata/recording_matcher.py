"""Looks up a song's credits, place and label on MusicBrainz. An ambiguous match yields no values."""

from collections import defaultdict
from typing import Literal

from patsd.library.metadata.musicbrainz import MusicBrainzClient, Recording, Relation, Release, TooManyResultsError
from patsd.library.metadata.tags import parse_tags, parse_year
from patsd.library.normalization import fold_text
from patsd.library.song import Row, Song

LookupStatus = Literal["found", "doubtful", "unknown"]

DURATION_TOLERANCE_S = 4.0
"""Releases of one recording differ in their gaps and fades."""

_PERFORMER_RELATIONS = {"instrument", "vocal", "performer", "performing orchestra", "conductor"}


def build_lookup_key(song: Song) -> str:
    """Return the cache key: all fields that determine the result of `look_up_song`."""
    texts = map(song.get_text, ("_recording_id", "title", "artist", "album", "year"))
    return "\t".join([*texts, f"{song.get_number('duration') or 0:.0f}"])


def look_up_song(client: MusicBrainzClient, song: Song) -> tuple[LookupStatus, Row]:
    """Raises LookupFailedError if a request fails."""
    recording = client.fetch_recording(song.get_text("_recording_id"))
    if recording is None:
        try:
            recording_ids = _find_matching_ids(client, song)
        except TooManyResultsError:
            return "doubtful", {}
        if len(recording_ids) > 1:
            return "doubtful", {}
        recording = client.fetch_recording(recording_ids.pop()) if recording_ids else None
    if recording is None:
        return "unknown", {}
    tags = _convert_relations(recording.relations)
    if song.album and not song.get_text("label"):
        tags["label"] = _fetch_labels(client, recording, song)
    return "found", parse_tags(tags)


def _find_matching_ids(client: MusicBrainzClient, song: Song) -> set[str]:
    """Title, artist, album and duration must match. Either the album or the duration may be unknown."""
    artist, title, duration_s = song.artist.partition("; ")[0], song.get_text("title"), song.get_number("duration")
    if not (artist and title and (song.album or duration_s)):
        return set()
    recording_ids = set()
    for result in client.search_recordings(recording=title, artist=artist, release=song.album):
        credits = result.artist_credit
        names = [name for credit in credits for name in (credit.name, credit.artist.name)]
        names.append("".join((credit.name or credit.artist.name) + credit.joinphrase for credit in credits))
        matches_names = fold_text(result.title) == fold_text(title) and fold_text(artist) in map(fold_text, names)
        matches_duration = matches_album = bool(song.album) and any(_is_album(item, song) for item in result.releases)
        if result.length and duration_s:
            matches_duration = abs(result.length / 1000 - duration_s) <= DURATION_TOLERANCE_S
        if matches_names and matches_duration and (matches_album or not song.album) and not result.video:
            recording_ids.add(result.id)
    return recording_ids


def _convert_relations(relations: list[Relation]) -> dict[str, list[str]]:
    """Return the tags that Picard would write for `relations`."""
    tags = defaultdict(list)
    for relation in relations:
        if relation.artist and relation.type in _PERFORMER_RELATIONS:
            roles = relation.attributes if relation.type in ("instrument", "vocal") else []
            if relation.type == "vocal" and not any("vocals" in role for role in roles):
                roles = [*roles, "vocals"]
            role_list = ", ".join(role.partition(" (")[0] for role in roles)
            tags["performer"].append(f"{relation.artist.name} ({role_list})" if roles else relation.artist.name)
        elif relation.artist and relation.type == "producer":
            tags["producer"].append(relation.artist.name)
        elif relation.place and relation.type == "recorded at":
            tags["location"].append(relation.place.name)
        elif relation.work and relation.type == "performance":
            tags["work"].append(relation.work.title)
            tags["releasetype"] += relation.attributes
            writers = [item.artist for item in relation.work.relations if item.type in ("composer", "writer")]
            tags["composer"] += [writer.name for writer in writers if writer]
    return tags


def _fetch_labels(client: MusicBrainzClient, recording: Recording, song: Song) -> list[str]:
    """Return the labels common to the album's releases, or only to those of the song's year if there are any."""
    try:
        releases = [release for release in client.fetch_releases(recording) if _is_album(release, song)]
    except TooManyResultsError:
        return []
    same_year = [release for release in releases if (parse_year(release.date or "") or 0) == song.get_number("year")]
    label_sets = [{info.label.name for info in release.label_info if info.label} for release in same_year or releases]
    label_sets = [labels for labels in label_sets if labels]
    return sorted(set.intersection(*label_sets) - {"[no label]"}) if label_sets else []


def _is_album(release: Release, song: Song) -> bool:
    return fold_text(release.title) == fold_text(song.album)
