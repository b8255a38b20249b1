"""A rate-limited client for the MusicBrainz web service (https://musicbrainz.org/doc/MusicBrainz_API)."""

import re
import time
from collections.abc import Iterator
from http import HTTPStatus
from http.client import HTTPException
from threading import Event
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import msgspec

from pats_protocol import __version__
from pats_protocol.errors import BadArgument, PatsError, describe_error

REQUEST_INTERVAL_S = 1.1
"""The service allows one request a second."""
PAGE_SIZE = 100
MAX_RESULTS = 500
MAX_ATTEMPTS = 5
TIMEOUT_S = 30
MAX_RETRY_DELAY_S = 120
MAX_RESPONSE_BYTES = 16 << 20

_MBID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CONTACT = re.compile(r"[\w.+-]+@[\w.-]+|https?://[\w./~%:-]+", re.ASCII)
_RETRYABLE_STATUSES = (HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY)


class LookupFailedError(PatsError):
    code = "lookup_failed"


class TooManyResultsError(Exception):
    """A truncated result list could hide a second match."""


class NamedEntity(msgspec.Struct):
    name: str = ""


class Relation(msgspec.Struct):
    type: str
    attributes: list[str] = []
    artist: NamedEntity | None = None
    place: NamedEntity | None = None
    work: Work | None = None


class Work(msgspec.Struct):
    title: str = ""
    relations: list[Relation] = []


class LabelInfo(msgspec.Struct):
    label: NamedEntity | None = None


class Release(msgspec.Struct, rename="kebab"):
    title: str = ""
    date: str | None = None
    label_info: list[LabelInfo] = []


class Credit(msgspec.Struct):
    artist: NamedEntity
    name: str = ""
    joinphrase: str = ""


class Recording(msgspec.Struct, rename="kebab"):
    id: str
    title: str = ""
    length: int | None = None
    """Milliseconds."""
    video: bool | None = None
    artist_credit: list[Credit] = []
    releases: list[Release] = []
    relations: list[Relation] = []


class _ResultPage(msgspec.Struct, rename="kebab"):
    count: int = 0
    release_count: int = 0
    recordings: list[Recording] = []
    releases: list[Release] = []


class MusicBrainzClient:
    """Not thread-safe. `contact` is an e-mail address or URL, which the service requires in the User-Agent."""

    def __init__(self, contact: str, server: str, stop: Event | None = None, interval_s: float = REQUEST_INTERVAL_S):
        if len(contact) > 200 or not _CONTACT.fullmatch(contact):
            raise BadArgument("MusicBrainz requires a contact: give an e-mail address or the URL of a web page")
        self._headers = {"User-Agent": f"patsd/{__version__} ( {contact} )", "Accept": "application/json"}
        self._server, self._stop_event, self._interval_s = server.rstrip("/"), stop or Event(), interval_s
        # A previous client may just have sent a request.
        self._next_request_s = time.monotonic() + interval_s

    def fetch_recording(self, recording_id: str) -> Recording | None:
        """Return the recording with its credits, places and works, or None if `recording_id` is unknown."""
        include = "artist-rels place-rels work-rels work-level-rels"
        return (
            self._fetch_json(f"recording/{recording_id}", Recording, inc=include)
            if _MBID.fullmatch(recording_id)
            else None
        )

    def search_recordings(self, **phrases: str) -> list[Recording]:
        """Return the recordings that contain each of `phrases` in the search field of that name."""
        query = " AND ".join(f'{field}:"{_escape_phrase(phrase)}"' for field, phrase in phrases.items() if phrase)
        return [recording for page in self._fetch_pages("recording", query=query) for recording in page.recordings]

    def fetch_releases(self, recording: Recording) -> list[Release]:
        pages = self._fetch_pages("release", recording=recording.id, inc="labels")
        return [release for page in pages for release in page.releases]

    def _fetch_pages(self, path: str, **parameters: str) -> Iterator[_ResultPage]:
        offset = 0
        while page := self._fetch_json(path, _ResultPage, **parameters, limit=str(PAGE_SIZE), offset=str(offset)):
            total, size = page.count or page.release_count, len(page.recordings or page.releases)
            if total > MAX_RESULTS:
                raise TooManyResultsError
            yield page
            # A page of releases can be shorter than the limit and yet not be the last.
            offset += size
            if not size or offset >= total:
                return

    def _fetch_json[T](self, path: str, response_type: type[T], **parameters: str) -> T | None:
        request = Request(f"{self._server}/ws/2/{path}?{urlencode(parameters | {'fmt': 'json'})}", None, self._headers)
        for attempt in range(1, MAX_ATTEMPTS + 1):
            if self._stop_event.wait(self._next_request_s - time.monotonic()):
                raise LookupFailedError("the look-up was stopped")
            delay_s = self._interval_s
            try:
                with urlopen(request, timeout=TIMEOUT_S) as response:
                    return msgspec.json.decode(response.read(MAX_RESPONSE_BYTES), type=response_type)
            except HTTPError as error:
                error.close()
                # These errors affect one song only: a deleted id, or a query that the search rejects.
                if error.code == HTTPStatus.BAD_REQUEST or (
                    error.code == HTTPStatus.NOT_FOUND and response_type is Recording
                ):
                    return None
                if error.code not in _RETRYABLE_STATUSES:
                    raise LookupFailedError(f"MusicBrainz returned HTTP {error.code} {error.reason}") from None
                retry_after = error.headers.get("Retry-After", "")
                delay_s = max(
                    self._interval_s * 2**attempt,
                    min(int(retry_after), MAX_RETRY_DELAY_S) if retry_after.isdecimal() else 0,
                )
            except (OSError, HTTPException) as error:
                cause = describe_error(getattr(error, "reason", error))
                raise LookupFailedError(f"cannot reach {self._server}: {cause}") from None
            except msgspec.DecodeError:
                raise LookupFailedError(f"{self._server} did not return a MusicBrainz response") from None
            finally:
                self._next_request_s = time.monotonic() + delay_s
        raise LookupFailedError("MusicBrainz is too busy; try again later")


def _escape_phrase(phrase: str) -> str:
    """Escape `phrase` for a quoted Lucene term."""
    return phrase.replace("\\", "\\\\").replace('"', '\\"')
