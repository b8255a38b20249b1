"""The queue verbs, against a real MPD."""

import random

import pytest

from tests.harness.music import TITLE_SUFFIXES
from tests.harness.polling import wait_until

SEED = "jazz/amber-river.flac"
FIRST, SECOND, THIRD, FOURTH = ISLAND = [f"metal/island-{suffix}.flac" for suffix in TITLE_SUFFIXES]


def list_entries(room):
    return [(song["id"], song["uri"]) for song in room.daemon.call("queue")["songs"]]


def list_uris(room):
    return [uri for _, uri in list_entries(room)]


@pytest.fixture
def radio(room):
    room.daemon.call("start", song=SEED)
    return room


def test_enqueue_goes_before_the_radio_and_next_goes_first(radio):
    radio.daemon.call("enqueue", songs=[FIRST])
    radio.daemon.call("enqueue", songs=[SECOND])
    radio.daemon.call("enqueue", songs=[THIRD], next=True)
    assert list_uris(radio)[:3] == radio.mpd.get_upcoming_uris()[:3] == [THIRD, FIRST, SECOND]
    page = radio.daemon.call("queue", offset=1, limit=2)
    assert ([song["uri"] for song in page["songs"]], page["total"]) == ([FIRST, SECOND], 6)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"songs": ["island", "river"]}, [SECOND]),
        ({"songs": ["island river", "island winter"]}, [SECOND, FOURTH]),
        ({"album": "island"}, ISLAND),
        ({"artist": "Iron Gate"}, ISLAND),
    ],
)
def test_enqueue_arguments(room, arguments, expected):
    assert room.daemon.call("enqueue", **arguments)["count"] == len(expected)
    assert list_uris(room) == expected


def test_enqueue_expands_a_directory_album_by_album(room):
    assert room.daemon.call("enqueue", songs=["metal/"])["count"] == 24
    assert list_uris(room)[8:12] == ISLAND


def test_random_moves_and_removals_match_a_list(room):
    rng = random.Random(0)
    room.daemon.call("enqueue", songs=["metal/"], play=True)
    expected = list_entries(room)[:23]
    for _ in range(30):
        entry = expected.pop(rng.randrange(len(expected)))
        if rng.random() < 0.3:
            room.daemon.call("remove", entry=entry[0])
        else:
            expected.insert(index := rng.randint(0, len(expected)), entry)
            room.daemon.call("move", entry=entry[0], position=index + 1)
        assert list_entries(room)[: len(expected)] == expected


def test_removing_a_radio_selection_teaches_nothing_and_a_stale_id_is_refused(radio):
    (entry_id, uri), *others = list_entries(radio)
    radio.daemon.call("remove", entry=entry_id)
    assert list_entries(radio)[:2] == others and uri not in list_uris(radio)
    assert radio.daemon.call_expecting_error("remove", entry=entry_id)["code"] == "unknown_entry"
    assert radio.read_implicit_feedback() == []


def test_moved_radio_selection_stays_through_replanning(radio):
    entry = list_entries(radio)[2]
    radio.daemon.call("move", entry=entry[0], position=1)
    radio.daemon.call("reject", song=FIRST)
    assert list_entries(radio)[0] == entry


@pytest.mark.parametrize("verb", ["reject", "ban"])
def test_rejected_or_banned_entry_is_removed_and_undo_restores_its_position(radio, verb):
    radio.mpd.run_command_list([("add", uri) for uri in (FIRST, SECOND, THIRD)])
    wait_until(lambda: list_uris(radio)[:3] == [FIRST, SECOND, THIRD])
    radio.daemon.call(verb, song=SECOND)
    assert SECOND not in list_uris(radio)
    radio.daemon.call("undo")
    assert list_uris(radio)[:3] == [FIRST, SECOND, THIRD]
    assert radio.daemon.call("ban")["songs"] == radio.daemon.call("verdicts")["rejected"] == []


def test_undo_restores_a_rejected_radio_selection_once(radio):
    uri = list_uris(radio)[1]
    radio.daemon.call("reject", song=uri)
    radio.daemon.call("undo")
    assert (list_uris(radio).index(uri), list_uris(radio).count(uri)) == (1, 1)


@pytest.mark.parametrize("has_played", [False, True])
def test_play_starts_with_the_songs_queued_in_silence(room, has_played):
    if has_played:
        room.daemon.call("start", album="amber")
        room.daemon.call("stop")
    room.daemon.call("enqueue", songs=[FIRST])
    room.daemon.call("enqueue", songs=[SECOND])
    assert (list_uris(room)[:2], room.mpd.get_status()["state"]) == ([FIRST, SECOND], "stop")
    assert room.daemon.call("play")["state"]["song"]["uri"] == FIRST
    assert list_uris(room)[0] == SECOND


def test_save_clear_and_history(radio):
    radio.daemon.call("enqueue", songs=[FIRST, SECOND])
    radio.daemon.call("next")
    radio.daemon.call("save", name="shown")
    assert radio.mpd.call("listplaylist", "shown") == list_uris(radio)
    radio.daemon.call("clear")
    state = radio.daemon.call("status")["state"]
    assert (list_uris(radio), state["song"]["uri"], state["player"], state["mode"]) == ([], FIRST, "play", "off")
    assert [song["uri"] for song in radio.daemon.call("history", limit=2)["songs"]] == [FIRST, SEED]


def test_previous_restarts_a_song_that_is_under_way(radio):
    uri = radio.daemon.call("next")["state"]["song"]["uri"]
    radio.daemon.call("seek", value=20)
    state = radio.daemon.call("previous")["state"]
    assert state["song"]["uri"] == uri and state["elapsed"] < 5
    radio.daemon.call("pause")
    radio.daemon.call("seek", value=0)
    assert radio.daemon.call("previous")["state"]["song"]["uri"] == SEED


def test_mute_returns_to_the_previous_volume(radio):
    state = radio.daemon.call("mute")["state"]
    assert (state["volume"], state["muted"], radio.daemon.call("volume")["text"]) == (0, True, "Muted.")
    radio.daemon.call("mute", value="on")
    assert radio.daemon.call("mute")["state"]["volume"] == 50
    assert radio.daemon.run_pats("volume").stdout == "Volume 50%.\n"
