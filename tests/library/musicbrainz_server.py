"""A local fake of the documented MusicBrainz API."""

import json
import re
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit
from uuid import UUID

MAX_RELEASES_PER_PAGE = 2
"""The real service also truncates pages of releases."""


def build_release(title, date, label):
    return {"title": title, "date": date, "label-info": [{"label": label and {"name": label}}]}


def build_recording(number, title, artist, duration_s, releases):
    def build_relation(kind, target, name, *attributes):
        return {"type": kind, "target-type": target, "attributes": attributes, target: {"name": name}}

    work = {"title": title, "relations": [build_relation("composer", "artist", "Cora Poser")]}
    return {
        "id": str(UUID(int=number)),
        "title": title,
        "length": duration_s and duration_s * 1000,
        "video": None,
        "artist-credit": [{"name": artist, "artist": {"name": artist}}],
        "releases": releases,
        "relations": [
            build_relation("instrument", "artist", "Pia Nist", "piano", "solo"),
            build_relation("instrument", "artist", "Drew Mer", "drums (drum set)"),
            build_relation("vocal", "artist", "Sing Er"),
            build_relation("producer", "artist", "Pro Ducer"),
            build_relation("mix", "artist", "Mick Ser"),
            build_relation("recorded at", "place", "Studio Two"),
            {"type": "performance", "target-type": "work", "attributes": ["live"], "work": work},
        ],
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((time.monotonic(), self.path, self.headers["User-Agent"]))
        url = urlsplit(self.path)
        if self.server.error_statuses:
            status, response = self.server.error_statuses.pop(0), {"error": "injected"}
        elif not re.fullmatch(r"\S+/\S+ \( \S+ \)", self.headers["User-Agent"]):
            status, response = 403, {"error": "no meaningful User-Agent"}
        else:
            response = self.build_response(url.path.removeprefix("/ws/2/"), dict(parse_qsl(url.query)))
            status = 200 if response else 404
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(response).encode() if "fmt=json" in url.query and status != 203 else b"<metadata/>")

    def build_response(self, path, parameters):
        by_id = {recording["id"]: recording for recording in self.server.recordings}
        offset, limit = int(parameters.get("offset", 0)), min(int(parameters.get("limit", 25)), 100)
        if path == "recording":
            phrase = re.sub(r"\\(.)", r"\1", re.search(r'recording:"((?:[^"\\]|\\.)*)"', parameters["query"])[1])
            hits = [
                recording | {"relations": []}
                for recording in by_id.values()
                if phrase.lower() in recording["title"].lower()
            ]
            return {"count": len(hits), "offset": offset, "recordings": hits[offset : offset + limit]}
        if path == "release" and "labels" in parameters["inc"].split():
            releases = by_id[parameters["recording"]]["releases"]
            page = releases[offset : offset + MAX_RELEASES_PER_PAGE]
            return {"release-count": len(releases), "release-offset": offset, "releases": page}
        if recording := by_id.get(path.removeprefix("recording/")):
            relations = [
                relation
                for relation in recording["relations"]
                if f"{relation['target-type']}-rels" in parameters["inc"].split()
            ]
            return {"id": recording["id"], "title": recording["title"], "relations": relations}
        return None

    def log_message(self, *_):
        pass


@contextmanager
def run_musicbrainz_server(recordings):
    """Yield a server with `url`, the received `requests`, and `error_statuses` for the next responses."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.recordings, server.requests, server.error_statuses = recordings, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
