"""The effect of each gesture on the rollers, and the commands that it sends."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import PatsError
from pats_protocol.verbs.library import Browse
from pats_protocol.verbs.playlists import Context, Enqueue, Playlist, Save, Start
from pats_protocol.verbs.speech import Hush, Say
from pats_protocol.verbs.transport import Next, Pause, Play, Toggle, Volume
from pats_protocol.verbs.verdicts import Like, Reject
from pats_remote.rollers.input.gestures import Command
from pats_remote.rollers.model.playlist_roller import PLAYLIST_FILE_NAME, PlaylistRoller
from tests.rollers.fakes import Simulation, get_uris


@pytest.fixture
def simulation(tmp_path):
    return Simulation(tmp_path)


def test_each_roller_depends_on_the_selection_to_its_left(simulation):
    assert [card.title for card in simulation.styles.cards] == ["All songs", "slow piano", "Jazz"]
    assert get_uris(simulation.send_gestures(("scroll", 3)).recommendations)[:3] == ["3", "5", "7"]
    simulation.send_gestures(("hop", -1), ("scroll", 2))
    assert (simulation.songs.scroll.item_count, get_uris(simulation.recommendations)[0]) == (5, "0")


def test_idle_controller_sends_no_commands_and_plays_no_sound(simulation):
    simulation.room.commands.clear()
    simulation.advance_time(60)
    assert simulation.room.commands == simulation.effects == []


def test_recommendations_for_a_previous_selection_are_discarded(simulation):
    simulation.send_gestures(*[("scroll", 1)] * 5, wait_s=0).room.flush_replies()
    assert get_uris(simulation.recommendations) == []
    simulation.advance_time(0.1)
    assert get_uris(simulation.recommendations)[0] == "5"
    assert [command.song for command in simulation.room.get_commands(Playlist)] == ["0", "1", "5"]


def test_page_of_a_previous_style_is_discarded(simulation):
    simulation.send_gestures(("scroll", 5000), ("hop", -1), ("scroll", 2), wait_s=0).room.flush_replies()
    assert simulation.songs.get_card(5000) is None
    simulation.advance_time(0.1)
    assert simulation.songs.scroll.item_count == 5


def test_partial_last_page_is_prefetched(tmp_path):
    assert Simulation(tmp_path, song_count=252).send_gestures(("scroll", -3)).songs.get_card(251).song.uri == "251"


def test_coast_distance_grows_with_strength_and_button_down_stops_it(tmp_path):
    weak, strong = (Simulation(tmp_path).send_gestures(("fling", strength), wait_s=3) for strength in (0.1, 0.9))
    stopped = Simulation(tmp_path).send_gestures(("fling", 0.9), wait_s=0.1).send_gestures("button-down", wait_s=3)
    weak_index, stopped_index, strong_index = (run.songs.scroll.selected_index for run in (weak, stopped, strong))
    assert 5 < weak_index < stopped_index < strong_index < 1000


def test_strong_fling_scrolls_by_letters_until_the_timeout(simulation):
    simulation.send_gestures(("fling", 1.4), wait_s=1)
    assert simulation.controller.visible_rollers[2].selected_card.title == "F"
    simulation.send_gestures(("scroll", 1), wait_s=3)
    assert simulation.controller.visible_rollers[2].selected_card.title == "G 6000"
    assert simulation.get_spoken_texts()[-1] == "G. G 6000, by Someone."
    assert len(simulation.room.get_commands(Browse)) < 25
    assert simulation.send_gestures(("scroll", 1)).songs.selected_card.title == "G 6001"


def test_press_plays_and_introduces_a_song_and_then_toggles_pause(simulation):
    simulation.send_gestures("press")
    assert simulation.room.commands[-2:] == [Enqueue(["0"], play=True), Say(song="0", instant=True)]
    for player_state, expected in (("play", Pause()), ("pause", Play())):
        simulation.room.set_current_song(0, player_state)
        assert simulation.send_gestures("press").room.commands[-1] == expected


@pytest.mark.parametrize(("style_index", "expected"), [(1, Start(station="slow piano")), (2, Start(song="0"))])
def test_press_on_a_style_starts_its_station_or_its_selected_song(simulation, style_index, expected):
    assert simulation.send_gestures(("hop", -1), ("scroll", style_index), "press").room.commands[-1] == expected


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("like", Like()), ("toggle", Toggle()), ("next", Next()), ("louder", Volume("+5")), ("softer", Volume("-5"))],
)
def test_command_gesture_sends_its_verb(simulation, kind, expected):
    assert simulation.send_gestures(kind, wait_s=0).room.commands[-1] == expected


def test_add_toggles_a_song_in_the_persisted_playlist(simulation, tmp_path):
    simulation.send_gestures("add", ("hop", 1), "add", ("scroll", 1), "add", ("scroll", -1), "add")
    assert get_uris(simulation.playlist) == get_uris(PlaylistRoller(tmp_path)) == ["0", "4"]
    assert simulation.room.get_commands(Enqueue) == []


@pytest.mark.parametrize("content", [b"[{", b'[{"uri": 1}]', b'[{"uri": "\xff"}]'])
def test_corrupt_playlist_file_is_reported_and_not_modified(tmp_path, content):
    (tmp_path / PLAYLIST_FILE_NAME).write_bytes(content)
    with pytest.raises(PatsError, match=PLAYLIST_FILE_NAME):
        PlaylistRoller(tmp_path)
    assert (tmp_path / PLAYLIST_FILE_NAME).read_bytes() == content


def test_cleared_playlist_can_be_restored(simulation):
    assert get_uris(simulation.send_gestures("add", ("hop", -2)).select_menu_items("Empty").playlist) == []
    assert get_uris(simulation.select_menu_items("Bring back").playlist) == ["0"]


def test_empty_roller_is_not_saved(simulation):
    simulation.send_gestures(("hop", -2), "save-roller")
    assert simulation.room.get_commands(Save) == []
    assert simulation.get_spoken_texts()[-1] == "There are no songs on this roller."


def test_menu_items_send_their_commands(simulation):
    simulation.select_menu_items("Not this one").select_menu_items("Context", "dinner")
    assert simulation.room.get_commands(Reject | Context) == [Reject(), Context("dinner")]
    simulation.send_gestures(("hop", 1)).select_menu_items("Play roller")
    assert simulation.room.get_commands(Enqueue) == [Enqueue(get_uris(simulation.recommendations), play=True)]
    simulation.send_gestures(("hop", -2), ("scroll", 2)).select_menu_items("Save roller")
    assert simulation.room.get_commands(Save)[0].songs == list("01234")


@pytest.mark.parametrize("song_count", [2, 9, 26_000])
def test_surprise_selects_another_song_and_plays_its_recommendations(tmp_path, song_count):
    simulation = Simulation(tmp_path, song_count).send_gestures(("hop", -2)).send_gestures("surprise", wait_s=3)
    uris = get_uris(simulation.recommendations)
    assert uris[0] == simulation.controller.focused_roller.selected_song.uri != "0"
    assert simulation.room.get_commands(Start | Enqueue) == [Enqueue(uris, play=True)]
    assert simulation.get_spoken_texts()[-1].startswith("Playing 11 songs, from ")


def test_lever_plays_the_displayed_recommendations_and_leaves_them_unchanged(simulation):
    expected = get_uris(simulation.send_gestures(("scroll", 3), ("hop", 1), ("scroll", 2)).recommendations)
    simulation.send_gestures("pull", wait_s=3)
    assert simulation.room.get_commands(Start | Enqueue) == [Enqueue(expected, play=True)]
    assert get_uris(simulation.recommendations) == expected


@pytest.mark.parametrize("gesture", [("scroll", 5000), ("fling", 0.5), ("fling", 2)])
def test_lever_waits_for_the_recommendations_of_the_final_selection(simulation, gesture):
    simulation.send_gestures(gesture, "pull", wait_s=0).advance_time(4)
    assert simulation.room.get_commands(Enqueue) == [Enqueue(get_uris(simulation.recommendations), play=True)]
    assert get_uris(simulation.recommendations)[0] != "0"


def test_scrolling_cancels_a_waiting_lever(simulation):
    simulation.send_gestures(("scroll", 1), "pull", ("scroll", 1), wait_s=0).advance_time(3)
    assert simulation.room.get_commands(Enqueue) == []


def test_lever_reports_an_empty_library(tmp_path):
    simulation = Simulation(tmp_path, song_count=0).send_gestures("pull")
    assert simulation.get_spoken_texts() == ["There are no songs on this roller."]


@pytest.mark.parametrize(
    ("title", "spoken_text", "expected"),
    [
        ("Artists", "Artists. Artist 0, 10 songs.", Start(artist="Artist 1300")),
        ("Albums", "Albums. Album 0, by Someone.", Start(album="13000")),
    ],
)
def test_artists_and_albums_are_narrated_indexed_by_letter_and_started(simulation, title, spoken_text, expected):
    assert simulation.select_menu_items("Browse", title).get_spoken_texts()[-1] == spoken_text
    simulation.send_gestures(("letter", 1), "press")
    assert simulation.room.commands[-1] == expected
    assert simulation.songs.selected_song.uri == get_uris(simulation.recommendations)[0] == "13000"
    assert simulation.select_menu_items("Browse", "Styles").songs.scroll.item_count == 26_000


def test_press_on_a_track_of_an_album_plays_the_album_from_it(simulation):
    simulation.select_menu_items("Browse", "Albums").send_gestures(("hop", 1), ("scroll", 3), "press")
    simulation.send_gestures(("hop", 1), "press")
    assert simulation.room.get_commands(Start | Enqueue) == [Start(album="3", song="3"), Enqueue(["5"], play=True)]


def test_narration_starts_after_movement_ends_and_is_interrupted_by_movement(simulation):
    simulation.send_gestures(*[("scroll", 1)] * 4, wait_s=0.1).advance_time(1)
    assert simulation.room.get_commands(Say) == [Say("Songs. A 4, by Someone.", hold=3, instant=True)]
    assert simulation.send_gestures(("hop", -2), wait_s=0).room.get_commands(Hush) == [Hush(hold=3)]
    simulation.advance_time(1)
    assert simulation.get_spoken_texts()[-1] == "My playlist. Empty. Press a song twice to add it."


def test_browsing_without_narration_sends_no_speech_commands(tmp_path):
    simulation = Simulation(tmp_path, is_narrating=False).send_gestures(("scroll", 1), "add", ("hop", 1), wait_s=2)
    assert simulation.room.get_commands(Say | Hush) == []


def test_clicks_use_the_focused_rollers_pitch_and_mark_boundaries(simulation):
    simulation.send_gestures(("scroll", 1), ("hop", 1), ("scroll", 1), ("hop", 1), ("hop", -2), ("scroll", -1))
    assert simulation.effects == [("notch", 2), ("hop", 3), ("notch", 3), ("end", 3), ("hop", 1), ("end", 1)]


def test_failed_request_is_displayed_and_retried(simulation):
    simulation.room.errors_by_verb[Playlist] = "No."
    simulation.send_gestures(("scroll", 1), wait_s=2)
    assert (simulation.controller.notice, len(simulation.room.get_commands(Playlist))) == ("No.", 2)
    simulation.room.errors_by_verb.clear()
    simulation.advance_time(4)
    assert get_uris(simulation.recommendations)[0] == "1"


GESTURES = st.one_of(
    st.tuples(st.sampled_from(["hop", "scroll", "letter"]), st.integers(-3, 3)),
    st.tuples(st.just("fling"), st.floats(-3, 3)),
    st.sampled_from(["button-down", "press", *get_args(Command)]),
)


@given(st.sampled_from([0, 1, 7, 300]), st.lists(st.tuples(GESTURES, st.sampled_from([0, 0.05, 0.5])), max_size=25))
def test_any_gesture_sequence_converges_to_the_selections_recommendations(tmp_path_factory, song_count, steps):
    simulation = Simulation(tmp_path_factory.mktemp("state"), song_count)
    for gesture, wait_s in steps:
        simulation.send_gestures(gesture, wait_s=wait_s)
    simulation.advance_time(5)
    song = simulation.songs.selected_song
    assert not (simulation.controller.is_animating or simulation.room.pending_requests)
    assert (song is not None) == (simulation.songs.scroll.item_count > 0)
    assert get_uris(simulation.recommendations)[:1] == ([song.uri] if song else [])
