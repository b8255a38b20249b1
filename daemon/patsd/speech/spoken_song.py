"""A song's attributes as normalized phrases. An unknown or unpronounceable attribute is the empty string."""

import re
from functools import partial

from patsd.library import Library, Song
from patsd.library.schema import SCHEMA, Kind, get_attribute
from patsd.speech import tag_normalization as tags
from patsd.speech.text_normalization import format_year

_NAME_SEPARATOR = re.compile(r"[,、，]")
_PROPER_NOUN_ATTRIBUTES = ("label", "place")


class SpokenSong:
    """`library`, if given, is evidence for whether "A, B" names one person or two."""

    def __init__(self, song: Song, library: Library | None = None) -> None:
        self.song, self._library = song, library
        titles = self._get_values("title")
        title, featured = tags.normalize_title(titles[0]) if titles else tags.parse_title_from_uri(song.uri)
        self.title = "" if tags.is_placeholder(title) else title
        artist = self.format_attribute("artist")
        self.artist = f"{artist}, featuring {featured}" if artist and featured and featured not in artist else artist
        album = next((tags.normalize_title(tag).text for tag in self._get_values("album")), "")
        self.album = "of the same name" if album and album.casefold() == self.title.casefold() else album
        year = song.get_number("year")
        self.year = format_year(round(year)) if year and year > 0 else ""

    def format_attribute(self, name: str) -> str:
        """Return the values of attribute `name` as one phrase."""
        values = self._get_values(name)
        if get_attribute(name).kind is Kind.PEOPLE:
            names = [tags.normalize_name(value, partial(self._is_one_person, name)) for value in values]
            return tags.format_list([name for name in names if name])
        phrases = [phrase for phrase in map(tags.normalize_text, values) if phrase]
        if name not in _PROPER_NOUN_ATTRIBUTES:
            phrases = [phrase.lower() if phrase.istitle() else phrase for phrase in phrases]
        return tags.format_list(phrases, "more")

    def is_set(self, name: str) -> bool:
        """Return whether the binary attribute `name` is true."""
        return self.song.get_text(name).casefold() in ("yes", "true", "1", name)

    def _get_tag_values(self, name: str) -> tuple[str, ...]:
        value = self.song.attributes.get(name, ())
        return value if isinstance(value, tuple) else (f"{value:g}",)

    def _get_values(self, name: str) -> list[str]:
        """Return the values of `name` without placeholders. Sort tags replace values that contain ideographs."""
        values, sort_names = self._get_tag_values(name), self.song.get_sort_names(name)
        if len(sort_names) == len(values):
            values = tuple(
                sort_name if tags.has_ideographs(value) else value
                for value, sort_name in zip(values, sort_names, strict=True)
            )
        elif sort_names and any(map(tags.has_ideographs, values)):
            values = sort_names
        return [value for value in values if not tags.is_placeholder(value)]

    def _is_one_person(self, attribute_name: str, surname: str, given_name: str) -> bool:
        full_name = f"{given_name} {surname}"
        people_attributes = [name for name, attribute in SCHEMA.items() if attribute.kind is Kind.PEOPLE]
        if any(full_name in self._get_tag_values(name) for name in people_attributes) or self._has_artist(full_name):
            return True
        sort_name = f"{surname}, {given_name}"
        if not any(name.startswith(sort_name) for name in self.song.get_sort_names(attribute_name)):
            return False
        # The sort tag of a joint credit also has this form. It has more ids than values, or its parts are artists.
        values = self._get_tag_values(attribute_name)
        if not any(map(_NAME_SEPARATOR.search, values)):
            return True
        has_extra_ids = attribute_name == "artist" and len(self._get_tag_values("_artist_id")) > len(values)
        return not (has_extra_ids or self._has_artist(surname) or self._has_artist(given_name))

    def _has_artist(self, name: str) -> bool:
        return self._library is not None and self._library.has_artist(name)
