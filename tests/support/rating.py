"""`seamgrade label` as a running program, and a person at its page."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from seamgrade_trainer.rating.catalogue import Catalogue
from tests.support import start_cli, wait_until

PATIENCE_MS = 60_000
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


@contextmanager
def start_label(data, *options, log):
    """Yields the process and the address that it prints."""
    log.write_text("")
    with start_cli("label", data, "--no-browser", "--port", 0, *options, log=log) as process:

        def announced():
            assert process.poll() is None, log.read_text("utf-8")
            return re.search(r"Rate at (\S+) ", log.read_text("utf-8"))

        yield process, wait_until(announced, 60, "the rating page")[1]


def sign_in(page, url, name):
    page.goto(url)
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Start").click()
    page.wait_for_url("**/rate?*")


def seam_on_screen(page):
    """The code of the picture shown, once it can be graded."""
    page.wait_for_selector("#grades button:enabled")
    return page.locator("#stage img").first.get_attribute("src").split("/")[-2]


def rate_by_keyboard(page, data, grade_of, count):
    """Give the next `count` seams the grade `grade_of(sample)`. Returns those samples."""
    catalogue, seen = Catalogue(data), []
    for _ in range(count):
        seen.append(catalogue.by_code[seam_on_screen(page)].sample)
        page.keyboard.press(f"{grade_of(seen[-1]):g}")
    page.wait_for_selector("#back:enabled")
    return seen


def expect_text(locator, text):
    expect(locator).to_contain_text(text, timeout=PATIENCE_MS)


def overflows(page):
    """Whether the page is wider than the screen."""
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]
