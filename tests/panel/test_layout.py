"""Each screen in each viewport: no overflow, touch targets of 44 px, and no serious axe-core violation."""

from contextlib import closing

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.panel.browser import PHONE, SMALL, TABLET, Panel
from tests.panel.edge_case_songs import LONG_TAG_SONG

pytestmark = pytest.mark.slow

FIND_LAYOUT_DEFECTS_JS = """() => {
    const defects = [], scope = document.querySelector("dialog[open]") ?? document.body;
    const isScrollable = (element, axis) => element && (
        /auto|scroll/.test(getComputedStyle(element)[axis]) || isScrollable(element.parentElement, axis));
    for (const element of scope.querySelectorAll("a, button, input, select, h1, h2, p, .node")) {
        const box = element.getBoundingClientRect(), name = element.ariaLabel ?? element.textContent.slice(0, 40);
        if (!box.width || element.matches(".visually-hidden")) continue;
        const overflowsX = (box.left < -1 || box.right > innerWidth + 1) && !isScrollable(element, "overflowX");
        const overflowsY = (box.top < -1 || box.bottom > innerHeight + 1) && !isScrollable(element, "overflowY");
        const isSmall = element.matches("a, button, input, select") && Math.min(box.width, box.height) < 43;
        if (overflowsX || overflowsY || isSmall) defects.push(`${isSmall ? "too small" : "overflows"}: ${name}`);
    }
    for (const label of scope.querySelectorAll(".button > span, .tabs span, .song-info")) {
        if (label.scrollWidth > label.clientWidth + 1 || label.scrollHeight > label.clientHeight + 2) {
            defects.push(`clipped: ${label.textContent}`);
        }
    }
    return defects;
}"""


def assert_valid_layout(panel):
    for viewport in (SMALL, TABLET, PHONE):
        panel.page.set_viewport_size(viewport)
        panel.page.evaluate("async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }")
        assert panel.page.evaluate(FIND_LAYOUT_DEFECTS_JS) == [], viewport
    violations = Axe().run(panel.page).response["violations"]
    serious = [issue for issue in violations if issue["impact"] in ("serious", "critical")]
    assert [(issue["id"], [node["html"] for node in issue["nodes"]]) for issue in serious] == []


@pytest.mark.parametrize(
    ("fragment", "ready_selector"),
    [
        ("#now", ".song-info .reasons:not(:empty)"),
        ("#queue", ".row"),
        ("#music", ".tile"),
        ("#music?kind=albums", "main .row"),
        (f"#music?kind=songs&album={LONG_TAG_SONG['uri']}&name={LONG_TAG_SONG['album']}", "main .row"),
        (f"#playlist?song={LONG_TAG_SONG['uri']}", ".reject-toggle"),
        (f"#journey?start={LONG_TAG_SONG['uri']}&end=metal/lantern-river.flac", ".curve"),
        (f"#song?song={LONG_TAG_SONG['uri']}", ".field"),
        ("#learned", ".tree"),
        ("#swarm", ".heading .hint:not(:empty)"),
        ("#setup", ".card .row"),
    ],
    ids=lambda value: value[:14],
)
def test_screen_layout_with_long_tags(panel, room, fragment, ready_selector):
    jazz, metal = ([song["file"] for song in room.mpd.call("find", "genre", genre)][::3] for genre in ("Jazz", "Metal"))
    room.daemon.call("judge", liked=[*jazz, LONG_TAG_SONG["uri"]], rejected=metal)
    room.daemon.call("start", song=LONG_TAG_SONG["uri"])
    expect(panel.title).to_have_text(LONG_TAG_SONG["title"])
    panel.navigate_to(fragment)
    panel.locator(ready_selector).first.wait_for()
    assert_valid_layout(panel)


def test_stopped_screen_and_dialog_layouts(panel, room):
    assert_valid_layout(panel)
    room.daemon.call("start", song=LONG_TAG_SONG["uri"])
    for fragment, button_name in [("#now", "More for this song"), ("#setup", "Pair a remote")]:
        panel.navigate_to(fragment)
        panel.click_buttons(button_name)
        panel.locator("dialog[open]").wait_for()
        assert_valid_layout(panel)


def test_pairing_empty_library_and_offline_layouts(browser, create_daemon, tmp_path):
    (tmp_path / "empty").mkdir()
    daemon = create_daemon("--music", tmp_path / "empty", "--sound-device", "null").start(wait_for_library=False)
    with closing(Panel(browser, daemon)) as panel:
        panel.page.goto(panel.url)
        expect(panel.title).to_have_text("Pair this panel")
        assert_valid_layout(panel)
        panel.pair_by_url()
        expect(panel.locator("main")).to_contain_text("Put some in the music folder")
        assert_valid_layout(panel)
        for tab, expected_text in [
            ("Music", "No music"),
            ("Journey", "Pick two"),
            ("Learned", "No rule"),
            ("Swarm", "No songs"),
        ]:
            panel.click_buttons(tab)
            expect(panel.locator("main")).to_contain_text(expected_text)
        assert (panel.errors, panel.toasts.inner_text()) == ([], "")
        daemon.stop()
        expect(panel.banner).to_contain_text("Reconnecting")
        assert_valid_layout(panel)
