"""Explanations, stations, limits, bans and playlists."""

import base64
import io

import pytest
from PIL import Image

from tests.harness.music import TITLE_PREFIXES, TITLE_SUFFIXES
from tests.harness.polling import wait_until

SEED = "jazz/amber-river.flac"
JAZZ = [f"jazz/{prefix}-{suffix}.flac" for suffix in TITLE_SUFFIXES for prefix in TITLE_PREFIXES[:6]]
METAL = [f"metal/{prefix}-{suffix}.flac" for suffix in TITLE_SUFFIXES for prefix in TITLE_PREFIXES[6:]]


def get_uris(result):
    return [song["uri"] for song in result["songs"]]


def test_learned_rules_are_explained_and_can_be_forgotten(room):
    call = room.daemon.call
    assert call("rules")["rules"] == []
    call("judge", liked=JAZZ[:6], rejected=METAL[:6])
    rules = call("rules")
    (learned_event,) = [
        event for event in room.daemon.observer.get_payloads("event") if event["event_type"] == "learned"
    ]
    assert learned_event["rule"] in rules["rules"]
    assert rules["tree"].keys() >= {"test", "yes", "no"}
    assert call("why", song=JAZZ[10])["reasons"]
    (week,) = call("report")["weeks"]
    assert (week["picks"], week["rejected"]) == (12, 6)

    call("like", song=METAL[9])
    call("undo")
    assert call("rules") == rules
    call("forget", song=METAL[0])
    assert [song["uri"] for song in call("verdicts", latest=9)["rejected"]] == METAL[1:6]
    assert room.daemon.call_expecting_error("forget")["code"] == "bad_argument"
    call("forget", context=room.context)
    assert (room.read_signals(), room.daemon.state["context"]) == ([], "default")
    assert call("rules", context=room.context)["rules"] == []


def test_batch_of_verdicts_is_not_a_change_point(room):
    room.daemon.call("judge", liked=JAZZ[:10], rejected=METAL[:10])
    assert [kind for kind, _ in room.read_signals()] == ["rejected", "liked"] * 10
    assert not [reason for reason in room.daemon.call("why", song=JAZZ[20])["reasons"] if "did not fit" in reason]


def test_start_accepts_station_or_attribute_query(room):
    stations = wait_until(lambda: room.daemon.call("stations")["stations"])
    assert room.daemon.call("start", station=stations[0]["name"])["matched"] == "station"
    assert room.daemon.observer.send_payload("start", "metal")["result"]["matched"] in ("station", "attributes")
    assert {room.mpd.get_current_uri(), *room.mpd.get_upcoming_uris()} <= set(METAL)
    assert room.daemon.observer.send_payload("start", "1957")["result"]["song"]["year"] == 1957
    assert room.daemon.call_expecting_error("start", station="polka")["code"] == "unknown_station"


def test_limits_apply_to_one_context(room):
    call = room.daemon.call
    call("limit", years="1990-", genres=["metal"])
    assert set(get_uris(call("playlist", song=SEED))[1:]) <= set(METAL)
    assert set(get_uris(call("playlist", song=SEED, context=room.context + " free"))) & set(JAZZ[1:])
    assert call("limit", years="any")["limits"] == {
        "years": [None, None],
        "genres": ["Metal"],
        "folders": [],
        "adventure": 0.5,
    }
    assert "no song is within" in room.daemon.call_expecting_error("limit", years="1950-1969")["message"]
    for invalid_limits in ({"years": "sixties"}, {"years": "1990-1980"}, {"genres": ["polka"]}, {"folders": ["jaz"]}):
        assert room.daemon.call_expecting_error("limit", **invalid_limits)["code"] == "bad_argument"


@pytest.mark.parametrize(
    ("ban", "prefix"),
    [({"song": SEED}, SEED), ({"artist": "blue quartet"}, "jazz/amber"), ({"folder": "jazz/"}, "jazz/")],
)
def test_ban_applies_to_all_contexts_until_lifted(room, ban, prefix):
    call = room.daemon.call
    call("start", song=SEED)
    call("ban", **ban)
    other_context_uris = get_uris(call("playlist", song=METAL[0], length=48, context=room.context + " other"))
    assert not [
        uri
        for uri in [room.mpd.get_current_uri(), *room.mpd.get_upcoming_uris(), *other_context_uris]
        if uri.startswith(prefix)
    ]
    call("ban", **ban, lift=True)
    assert call("ban") == {"songs": [], "artists": [], "folders": []}
    assert SEED in get_uris(call("playlist", song=METAL[0], length=48))


def test_edited_playlist_is_judged_enqueued_and_saved(room):
    call = room.daemon.call
    *kept_uris, removed_uri = get_uris(call("playlist", song=SEED, length=7))
    call("judge", kept=kept_uris, rejected=[removed_uri])
    assert call("verdicts") == {"liked": [], "rejected": [removed_uri]}
    call("enqueue", songs=kept_uris, play=True)
    assert [room.mpd.get_current_uri(), *room.mpd.get_upcoming_uris()[:-3]] == kept_uris
    call("reject", song=kept_uris[2])
    call("enqueue", songs=[METAL[0]], next=True)
    assert room.mpd.get_upcoming_uris()[:-3] == [METAL[0], kept_uris[1], *kept_uris[3:]]
    for _ in range(5):
        call("next")
    assert (room.mpd.get_current_uri(), len(room.mpd.get_upcoming_uris())) == (kept_uris[-1], 3)

    name = 'Für "Elise"'
    call("save", name=name, songs=kept_uris)
    assert room.daemon.call_expecting_error("save", name=name)["code"] == "exists"
    assert room.daemon.call_expecting_error("save", name="../x")["code"] == "bad_argument"
    assert room.mpd.call("listplaylist", name) == kept_uris
    call("save", name=name, replace=True)
    assert room.mpd.call("listplaylist", name) == room.mpd.get_upcoming_uris()


def test_stickers_are_imported_without_overriding_verdicts(room):
    for uri, name, value in [
        *((JAZZ[0], "like", "2"), (JAZZ[1], "rating", "08"), (JAZZ[2], "rating", "5"), (JAZZ[3], "like", "2")),
        *((METAL[0], "like", "0"), (METAL[0], "rating", "10"), (METAL[1], "rating", "0"), (METAL[2], "like", "?")),
    ]:
        room.mpd.call("sticker_set", "song", uri, name, value)
    room.daemon.call("reject", song=JAZZ[3])
    room.daemon.call("stickers")
    verdicts = room.daemon.call("verdicts")
    assert (sorted(verdicts["liked"]), verdicts["rejected"]) == (JAZZ[:2], [JAZZ[3], METAL[0]])


def test_swarm_positions_are_reported_and_change(room):
    initial_particles = room.daemon.call("swarm", most=20)["marbles"]
    assert 0 < len(initial_particles) <= 20
    wait_until(lambda: room.daemon.call("swarm", most=20)["marbles"] != initial_particles, "the swarm to move")


def test_cover_is_downscaled(room, music):
    Image.new("RGB", (1500, 1000), "teal").save(music / "metal" / "cover.png")
    try:
        jpeg = base64.b64decode(room.daemon.call("cover", song=METAL[0], size=300)["jpeg"])
    finally:
        (music / "metal" / "cover.png").unlink()
    assert Image.open(io.BytesIO(jpeg)).size == (300, 200)
    assert room.daemon.call("cover", song=SEED)["jpeg"] is None
