"""End-to-end user tasks in Chromium, against a real daemon, MPD and Mosquitto."""

import re
from contextlib import closing
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.harness.polling import wait_until
from tests.panel.browser import PHONE, Panel
from tests.panel.edge_case_songs import MARKUP_SONG

SONG_URI = "jazz/amber-river.flac"


def start_song(panel, song=SONG_URI):
    title = panel.daemon.call("start", song=song)["song"]["title"]
    expect(panel.title).to_have_text(title)


def get_titles(daemon, uris):
    return [daemon.call("song", song=uri)["song"]["title"] for uri in uris]


def test_start_reject_and_undo_take_one_click_each(panel, room):
    panel.click_buttons("Play something")
    expect(panel.get_button("Pause")).to_be_visible()
    first_uri = room.mpd.get_current_uri()
    panel.get_button("Not this one").dblclick()
    expect(panel.toasts).to_contain_text("Rejected")
    assert room.daemon.call("verdicts") == {"liked": [], "rejected": [first_uri]}
    panel.click_buttons("Undo")
    expect(panel.toasts).to_contain_text("Took back")
    assert room.daemon.call("verdicts")["rejected"] == []


def test_now_playing_screen_shows_state_and_controls_playback(panel, room):
    start_song(panel)
    expect(panel.locator(".artwork img.loaded")).to_be_visible()
    expect(panel.locator("html")).to_have_attribute("style", re.compile(r"--hue: 22\d"))
    expect(panel.locator(".song-info .reasons")).not_to_be_empty()
    expect(panel.locator(".up-next")).to_contain_text(get_titles(room.daemon, room.mpd.get_upcoming_uris())[0])
    panel.click_buttons("Pause")
    expect(panel.get_button("Play")).to_be_visible()
    panel.page.get_by_label("Volume").fill("23")
    panel.page.get_by_label("Position").fill("31")
    wait_until(lambda: (room.mpd.get_status()["volume"], room.mpd.get_status()["time"]) == ("23", "31:40"))
    expect(panel.locator(".seek")).to_contain_text("0:31")
    panel.click_buttons("Like")
    expect(panel.get_button("Like")).to_have_attribute("aria-pressed", "true")
    panel.locator(".up-next").click()
    expect(panel.rows).to_have_count(len(room.mpd.get_upcoming_uris()))


def test_playlist_is_generated_edited_saved_rated_and_played(panel, room):
    panel.click_buttons("Music")
    panel.page.get_by_role("searchbox").press_sequentially("ambr riv")
    panel.click_buttons("More for Amber River", "Make a playlist")
    expect(panel.locator(".reject-toggle")).to_have_count(11)
    songs = panel.get_row_titles()
    for index, expected_state in [(1, "true"), (2, "true"), (2, "false")]:
        panel.locator(".reject-toggle").nth(index).click()
        expect(panel.locator(".reject-toggle").nth(index)).to_have_attribute("aria-pressed", expected_state)
    assert get_titles(room.daemon, room.daemon.call("verdicts")["rejected"]) == [songs.pop(1)]
    panel.click_buttons("Save")
    panel.get_field("Name").fill("Pruned")
    panel.click_buttons("Save")
    expect(panel.toasts).to_contain_text("Saved 10 songs")
    assert get_titles(room.daemon, room.mpd.call("listplaylist", "Pruned")) == songs
    panel.click_buttons("Rate")
    panel.locator("dialog").wait_for()
    panel.click_buttons("Good")
    expect(panel.toasts).to_contain_text("as good")
    panel.click_buttons("Play")
    expect(panel.title).to_have_text("Amber River")
    assert get_titles(room.daemon, room.mpd.get_upcoming_uris())[:2] == songs[1:3]


def test_journey_plays_the_displayed_route(panel, room):
    start_song(panel)
    panel.click_buttons("Journey")
    panel.click_buttons("Pick a song", exact=False)
    panel.page.get_by_role("searchbox").fill("lantern winter")
    panel.locator("dialog .search-results").get_by_text("Lantern Winter").click()
    expect(panel.locator(".curve .dot")).to_have_count(10)
    panel.page.get_by_label("Length").select_option("5 songs")
    expect(panel.locator(".curve .dot")).to_have_count(5)
    route = panel.get_row_titles()
    assert (route[0], route[-1]) == ("Amber River", "Lantern Winter")
    panel.click_buttons("Play")
    expect(panel.locator(".context")).to_contain_text("Journey for")
    queued = get_titles(room.daemon, room.mpd.get_upcoming_uris())[:4]
    assert queued and queued == route[1 : 1 + len(queued)]


def test_learned_screen_shows_rules_and_removes_verdicts(panel, room):
    panel.click_buttons("Learned")
    expect(panel.get_card("Rules")).to_contain_text("No rule stands out")
    jazz, metal = ([song["file"] for song in room.mpd.call("find", "genre", genre)][::3] for genre in ("Jazz", "Metal"))
    room.daemon.call("judge", liked=jazz, rejected=metal)
    expect(panel.locator(".tree .preferred")).to_contain_text("8 for")
    expect(panel.locator(".tree .rejected")).to_contain_text("8 against")
    expect(panel.get_card("Report card")).to_contain_text("50%")
    panel.click_buttons(f"Take back {get_titles(room.daemon, metal[:1])[0]}")
    expect(panel.get_card("Rejected").locator(".row")).to_have_count(7)
    assert room.daemon.call("verdicts")["rejected"] == metal[1:]


def test_clicking_a_swarm_particle_starts_playback(panel, room):
    panel.click_buttons("Swarm")
    expect(panel.locator("main .hint")).to_contain_text("flock")
    # Particles move, so finding an opaque pixel and clicking it happen in one evaluation.
    panel.locator("canvas").evaluate(
        """canvas => {
            const {data, width} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const pixel = Math.floor(data.findIndex((value, index) => index % 4 === 3 && value === 255) / 4);
            const {left, top} = canvas.getBoundingClientRect();
            const position = {clientX: left + pixel % width, clientY: top + pixel / width};
            canvas.dispatchEvent(new MouseEvent("click", position));
        }"""
    )
    expect(panel.toasts).to_contain_text("Playing")
    assert room.mpd.get_status()["state"] == "play"


def test_markup_in_tags_is_rendered_as_text(panel):
    start_song(panel, MARKUP_SONG["uri"])
    expect(panel.locator(".credits")).to_have_text(MARKUP_SONG["artist"] + MARKUP_SONG["album"])
    expect(panel.page).to_have_title(f"{MARKUP_SONG['title']} · {MARKUP_SONG['artist']} · patsd")
    panel.click_buttons("More for this song", "Attributes")
    expect(panel.get_field("Title")).to_have_value(MARKUP_SONG["title"])
    panel.navigate_to("#music?" + urlencode({"kind": "albums", "artist": MARKUP_SONG["artist"]}))
    expect(panel.rows.locator("b")).to_have_text(MARKUP_SONG["album"])
    expect(panel.locator("body script, img[onerror]")).to_have_count(0)


def test_second_panel_pairs_synchronizes_and_is_revoked(panel, room, browser):
    with closing(Panel(browser, room.daemon, PHONE, user_agent="iPhone")) as phone:
        phone.page.goto(phone.url)
        panel.click_buttons("Setup", "Pair a remote")
        phone.click_buttons(*panel.locator("dialog .code").inner_text().replace(" ", ""))
        expect(panel.toasts).to_contain_text("Paired Browser on iPhone")
        panel.click_buttons("Playing")
        phone.click_buttons("Play something")
        expect(phone.get_button("Pause")).to_be_visible()
        expect(panel.title).to_have_text(phone.title.inner_text())
        panel.click_buttons("Like", "Pause")
        expect(phone.get_button("Like")).to_have_attribute("aria-pressed", "true")
        expect(phone.get_button("Play")).to_be_visible()
        phone.page.get_by_label("Volume").fill("71")
        expect(panel.page.get_by_label("Volume")).to_have_value("71")
        panel.click_buttons("Setup", "Revoke Browser on iPhone", "Revoke")
        expect(phone.title).to_have_text("Pair this panel")
        assert phone.errors == []


@pytest.mark.slow
def test_context_and_station_tiles_start_playback(panel, room):
    station = wait_until(lambda: room.daemon.call("stations")["stations"])[0]["name"]
    panel.click_buttons("Music", "New context")
    panel.get_field("Name").fill("<i>dinner</i>")
    panel.click_buttons("Make it")
    panel.click_buttons("<i>dinner</i> Active")
    expect(panel.locator(".context")).to_contain_text("Radio for <i>dinner</i>")
    panel.locator(".context").click()
    panel.click_buttons(room.context)
    expect(panel.locator(".context b")).to_have_text(room.context)
    room.mpd.call("clear")
    expect(panel.title).to_have_text("All quiet")
    panel.locator(".tile").filter(has=panel.page.get_by_text(station, exact=True)).click()
    expect(panel.get_button("Pause")).to_be_visible()


@pytest.mark.slow
def test_browsing_by_letter_and_from_genre_to_album(panel, room):
    panel.click_buttons("Music", "Songs")
    expect(panel.rows.first).to_be_visible()
    assert panel.rows.count() < 25
    panel.page.get_by_label("Jump to a letter").select_option("K")
    expect(panel.rows.filter(has_text="Kestrel Morning")).to_be_in_viewport()
    panel.click_buttons("Genres")
    panel.click_buttons("Metal 24 songs", "Rust 4 songs", "Harbour Rust · 4 songs", "Play the album")
    expect(panel.title).to_have_text("Harbour Morning")
    assert room.mpd.get_upcoming_uris()[0] == "metal/harbour-river.flac"
    panel.click_buttons("Next")
    expect(panel.title).to_have_text("Harbour River")
    panel.click_buttons("Previous")
    expect(panel.title).to_have_text("Harbour Morning")


@pytest.mark.slow
def test_attribute_form_edits_song_and_album_and_runs_lookup(panel, room):
    def get_attributes(uri):
        return {attribute["name"]: attribute["value"] for attribute in room.daemon.call("song", song=uri)["attributes"]}

    panel.navigate_to(f"#song?song={SONG_URI}")
    panel.get_field("Year").fill("long ago")
    panel.get_field("Rhythm").fill("swing; waltz")
    panel.click_buttons("Save")
    expect(panel.toasts.locator(".error")).to_contain_text("year")
    panel.get_field("Year").fill("1959")
    panel.click_buttons("Save")
    expect(panel.locator("label", has_text="your edit")).to_have_count(2)
    assert (get_attributes(SONG_URI)["year"], get_attributes(SONG_URI)["rhythm"]) == (1959, ["swing", "waltz"])
    panel.click_buttons("Look up")
    panel.get_field("Your e-mail address or web page").fill("tests@example.org")
    panel.click_buttons("Look up")
    expect(panel.get_field("Label")).to_have_value("Harbour Records")
    panel.click_buttons("Whole album")
    expect(panel.get_field("Title")).to_have_count(0)
    panel.click_buttons("Add")
    panel.get_field("Its name, such as mood").fill("Mood")
    panel.click_buttons("Add")
    panel.get_field("Mood").fill("calm")
    panel.click_buttons("Save")
    expect(panel.toasts).to_contain_text("4 songs")
    assert get_attributes("jazz/amber-winter.flac")["mood"] == ["calm"]


@pytest.mark.slow
def test_speech_ban_and_limit_controls(panel, room):
    start_song(panel)
    panel.click_buttons("Tell me about it")
    expect(panel.toasts).to_contain_text("Blue Quartet")
    room.daemon.call("hush")
    panel.click_buttons("More for this song", "Ban everywhere", "Setup", f"Allow {SONG_URI}")
    expect(panel.get_card("Banned")).to_contain_text("Nothing is banned")
    expect(panel.get_card("Library")).to_contain_text("50 songs")
    panel.get_field("Speed").fill("150")
    wait_until(lambda: room.daemon.call("speech")["rate"] == 150)
    panel.click_buttons("Learned")
    expect(panel.get_field("Adventure")).to_have_value("0.5")
    panel.get_field("Years").fill("1950-1969")
    panel.click_buttons("Keep to these")
    expect(panel.toasts).to_contain_text("years 1950-1969")
    panel.click_buttons("Forget this context", "Forget")
    wait_until(lambda: room.daemon.state["context"] != room.context)


@pytest.mark.slow
def test_keyboard_navigation(panel, room):
    def activate_by_keyboard(name):
        get_focused_name = "() => document.activeElement.ariaLabel ?? document.activeElement.innerText"
        for _ in range(60):
            panel.page.keyboard.press("Tab")
            if panel.page.evaluate(get_focused_name) == name:
                return panel.page.keyboard.press("Enter")
        return pytest.fail(f"Tab never reaches {name}")

    activate_by_keyboard("Music")
    panel.page.get_by_role("searchbox").wait_for()
    activate_by_keyboard("Search")
    panel.page.keyboard.type("cinder station")
    expect(panel.rows.first).to_contain_text("Cinder Station")
    activate_by_keyboard("More for Cinder Station")
    activate_by_keyboard("Play from here")
    expect(panel.title).to_have_text("Cinder Station")
    activate_by_keyboard("Pause")
    activate_by_keyboard("Volume")
    panel.page.keyboard.press("ArrowUp")
    activate_by_keyboard("Like")
    expect(panel.get_button("Undo")).to_be_visible()
    assert (room.mpd.get_status()["state"], room.mpd.get_status()["volume"]) == ("pause", "51")
    activate_by_keyboard("Swarm")
    expect(panel.locator("main .hint")).to_contain_text("flock")
    activate_by_keyboard("Flocks")
    panel.page.keyboard.press("Tab")
    panel.page.keyboard.press("Enter")
    expect(panel.toasts).to_contain_text("Playing")


@pytest.mark.slow
def test_swarm_is_animated_and_polled_only_while_visible(room, browser):
    with closing(Panel(browser, room.daemon, reduced_motion="no-preference")) as panel:
        sent, received = [], []
        panel.page.on(
            "websocket",
            lambda ws: (
                ws.on("framesent", lambda frame: sent.append(frame)),
                ws.on("framereceived", lambda frame: received.append(frame)),
            ),
        )
        panel.pair_by_url().click_buttons("Swarm")
        images = set()
        wait_until(lambda: images.add(panel.locator("canvas").evaluate("c => c.toDataURL()")) or len(images) > 3)
        panel.click_buttons("Setup")
        expect(panel.title).to_have_text("Setup")
        assert any('"swarm"' in frame for frame in sent)
        sent_count, received_count = len(sent), len(received)
        wait_until(lambda: panel.title.count() and sum('"beat"' in frame for frame in received[received_count:]) >= 3)
        assert not any('"swarm"' in frame for frame in sent[sent_count:])
        assert panel.errors == []


def test_each_route_sets_its_screen_id_and_tab(panel):
    for fragment, expected_id, expected_tab in [
        ("#queue", "queue", "Playing"),
        (f"#song?song={SONG_URI}", "song", "Music"),
        ("#setup", "setup", "Setup"),
        ("#unknown", "now", "Playing"),
    ]:
        panel.navigate_to(fragment)
        expect(panel.locator("body")).to_have_attribute("data-screen", expected_id)
        expect(panel.locator('.tabs [aria-current="true"]')).to_have_text(expected_tab)
