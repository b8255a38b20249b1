"""Albums, works, artists and stored playlists play whole and in order, and then radio follows."""

import pytest

from tests.harness.music import TITLE_SUFFIXES, write_song
from tests.harness.polling import wait_until

AMBER = [f"jazz/amber-{suffix}.flac" for suffix in TITLE_SUFFIXES]
ISLAND = [f"metal/island-{suffix}.flac" for suffix in TITLE_SUFFIXES]
OTHER = "metal/garnet-winter.flac"
SYMPHONY = "Symphony No. 5 in C minor, Op. 67"


def get_play_order(room):
    return [room.mpd.get_current_uri(), *(song["uri"] for song in room.daemon.call("queue")["songs"])]


@pytest.mark.parametrize(
    ("arguments", "matched"),
    [
        ({"what": "amber"}, "album"),
        ({"what": "Amber by blue quartet"}, "album"),
        ({"album": "AMBER"}, "album"),
        ({"album": AMBER[2]}, "album"),
        ({"what": "the blue quartet"}, "artist"),
        ({"artist": "blue qua"}, "artist"),
    ],
)
def test_album_and_artist_play_in_order_before_radio(room, arguments, matched):
    result = room.daemon.call("start", **arguments)
    order = get_play_order(room)
    assert (result["matched"], order[:4], len(order)) == (matched, AMBER, 7)
    assert not set(order[4:]) & set(AMBER)
    expected_source = {"kind": matched, "name": "Amber" if matched == "album" else "Blue Quartet"}
    assert room.daemon.call("status")["state"]["source"] == expected_source


def test_album_starts_from_a_chosen_track_and_radio_follows(room):
    room.daemon.call("start", album="amber", song="station")
    assert get_play_order(room)[:2] == AMBER[2:]
    assert room.daemon.call("next")["state"]["source"]["kind"] == "album"
    state = room.daemon.call("next")["state"]
    assert (state["source"]["kind"], state["song"]["uri"].split("/")[0]) == ("radio", "jazz")


def test_exact_title_plays_one_song(room):
    assert room.daemon.call("start", what="amber river")["matched"] == "search"
    assert room.daemon.call("status")["state"]["source"] == {"kind": "radio", "name": "Amber River"}


@pytest.mark.parametrize("is_random", [0, 1])
def test_no_entry_cuts_into_an_album(room, is_random):
    room.mpd.call("random", is_random)
    room.daemon.call("start", song=ISLAND[0])
    room.daemon.call("enqueue", songs=[OTHER])
    room.daemon.call("start", album="amber")
    room.daemon.call("enqueue", songs=[ISLAND[1]])
    room.daemon.call("like")
    played = [room.mpd.get_current_uri(), *(room.daemon.call("next")["state"]["song"]["uri"] for _ in range(5))]
    assert played[:4] == AMBER
    assert set(played[4:]) == {OTHER, ISLAND[1]}


def test_start_discards_the_rest_of_an_album(room):
    room.daemon.call("start", album="amber")
    room.daemon.call("start", album="island")
    order = get_play_order(room)
    assert order[:4] == ISLAND and not set(order) & set(AMBER)


def test_stored_playlist_is_listed_shown_played_renamed_and_deleted(room):
    call, uris = room.daemon.call, [OTHER, AMBER[1], OTHER, ISLAND[0]]
    call("save", name="Road Trip", songs=uris)
    assert call("playlists")["playlists"] == call("search", text="road")["playlists"] == ["Road Trip"]
    assert [song["uri"] for song in call("playlists", name="road trip")["songs"]] == uris
    assert call("start", what="road trip")["matched"] == "playlist"
    assert get_play_order(room)[:4] == uris
    call("save", name="Other", songs=uris[:1])
    assert room.daemon.call_expecting_error("playlists", name="Road Trip", rename="Other")["code"] == "exists"
    call("playlists", name="Road Trip", rename="Drive")
    call("playlists", name="Other", delete=True)
    assert call("playlists")["playlists"] == ["Drive"]
    assert "did you mean 'Drive'" in room.daemon.call_expecting_error("start", playlist="Drives")["message"]
    room.mpd.call("rm", "Drive")
    wait_until(lambda: not call("search", text="drive")["playlists"])


def test_search_groups_albums_and_artists(room):
    result = room.daemon.call("search", text="ambe")
    assert result["albums"] == [{"name": "Amber", "artist": "Blue Quartet", "songs": 4, "uri": AMBER[0]}]
    assert [(group["name"], group["songs"]) for group in room.daemon.call("search", text="iron g")["artists"]] == [
        ("Iron Gate", 4)
    ]


def test_work_plays_from_its_first_movement_and_survives_a_restart(create_daemon, mpd, writable_music):
    titles = [f"{SYMPHONY}: {name}" for name in ("I. Allegro con brio", "II. Andante", "III. Scherzo", "IV. Allegro")]
    titles += ["Egmont Overture"]
    uris = [f"classical/{name}.flac" for name in "dbcae"]
    for track, (uri, title) in enumerate(zip(uris, titles, strict=True), 1):
        tags = {"title": title, "album": "The Great Symphonies", "artist": "Orchestra", "tracknumber": str(track)}
        write_song(writable_music / uri, tags)
    mpd.update_database()
    daemon = create_daemon("--mpd", mpd.address).start()
    assert daemon.call("start", what="great symphonies")["matched"] == "album"
    assert mpd.get_upcoming_uris()[:4] == uris[1:]
    assert daemon.call("start", what="symphony no 5 andante")["song"]["uri"] == uris[1]
    assert daemon.call("start", what="symphony no 5")["matched"] == "work"
    assert [mpd.get_current_uri(), *mpd.get_upcoming_uris()[:3]] == uris[:4]
    daemon.stop()
    assert daemon.start().call("next")["state"]["source"] == {"kind": "work", "name": SYMPHONY}


def test_ordered_entries_have_distinct_priorities_in_random_mode(room):
    room.mpd.call("random", 1)
    room.daemon.call("start", song=ISLAND[0])
    room.daemon.call("enqueue", songs=[OTHER])
    room.daemon.call("start", album="amber")
    room.daemon.call("enqueue", songs=[ISLAND[1]], next=True)
    priorities = {entry["file"]: int(entry.get("prio", 0)) for entry in room.mpd.call("playlistinfo")}
    expected_order = [ISLAND[1], *AMBER[1:], OTHER]
    assert [priorities[uri] for uri in expected_order] == [253, 252, 251, 250, 249]
