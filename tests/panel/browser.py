"""A Playwright page object for the panel, in the system's Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

TIMEOUT_MS = 60_000
SMALL, TABLET, PHONE = ({"width": width, "height": height} for width, height in [(480, 320), (800, 480), (390, 844)])


@contextmanager
def launch_chromium():
    expect.set_options(timeout=TIMEOUT_MS)
    executable = shutil.which("chromium")
    assert executable, "chromium is not on the PATH"
    flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable, args=flags) as browser:
        yield browser


class Panel:
    """One browser context, with its own cookies. `errors` collects console errors and uncaught exceptions."""

    def __init__(self, browser, daemon, viewport=TABLET, **options):
        self.daemon, self.errors = daemon, []
        self.url = f"http://127.0.0.1:{daemon.panel_port}/"
        self.page = browser.new_page(viewport=viewport, **{"reduced_motion": "reduce", **options})
        self.page.set_default_timeout(TIMEOUT_MS)
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.locator = locator = self.page.locator
        self.title, self.toasts, self.banner = locator("main h1"), locator(".toasts"), locator(".banner")
        self.rows = locator("main .row:visible")

    def pair_by_url(self):
        """Open the URL that the QR code contains."""
        self.page.goto(self.daemon.call("invite", quiet=True)["url"])
        expect(self.locator(".tabs")).to_be_visible()
        return self

    def navigate_to(self, fragment):
        """Return once the screen is rendered."""
        self.page.evaluate(
            """fragment => new Promise(resolve => {
                addEventListener("hashchange", () => resolve(), {once: true});
                location.hash === fragment ? dispatchEvent(new Event("hashchange")) : location.hash = fragment;
            })""",
            fragment,
        )

    def get_button(self, name, exact=True):
        """Locate a button or a link by accessible name, within the dialog if one is open."""
        scope = self.locator("dialog[open]") if self.locator("dialog[open]").count() else self.page
        return scope.get_by_role("button", name=name, exact=exact).or_(
            scope.get_by_role("link", name=name, exact=exact)
        )

    def click_buttons(self, *names, exact=True):
        for name in names:
            self.get_button(name, exact).click()

    def get_field(self, label):
        return self.locator(f'label:has(> span > span:text-is("{label}")) :is(input, select)')

    def get_card(self, title):
        return self.locator(f'.card:has(> h2:text-is("{title}"))')

    def get_row_titles(self):
        return self.rows.locator("b").all_inner_texts()

    def close(self):
        self.page.context.close()
