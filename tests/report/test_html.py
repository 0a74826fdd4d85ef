import shutil
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from mcp_audit.render.html.treemap import layout
from support import tool

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = '"><img src=x onerror=window.broken=1></pre></script>{{7*7}}'


@pytest.fixture
def page(box):
    if CHROMIUM is None:
        pytest.skip("needs Chromium")
    tools = [tool("big", "kept " * 819 + "xLOST " + HOSTILE), tool("middle", "word " * 200), tool(HOSTILE)]
    source = box.write("docs.json", tools)
    assert (
        box.run("scan", source, "--client", "claude-code", "--mode", "eager", "-f", "html", "-o", "out.html").code == 0
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((box.project / "out.html").as_uri())
        yield page
        assert (requests, errors) == ([page.url], [])
        browser.close()


def test_the_page_shows_modes_and_the_lost_text_and_runs_nothing_from_a_server(page):
    assert page.locator(".mode > span:first-child").all_inner_texts() == ["eager", "deferred", "auto:10"]
    assert page.locator("mark").inner_text() == "LOST " + HOSTILE
    assert page.evaluate("window.broken") is None and page.locator("img").count() == 0
    big, middle, _ = (tile.bounding_box() for tile in page.locator(".treemap button").all())
    tokens = [int(text.replace(",", "")) for text in page.locator("tbody td:last-child").all_inner_texts()]
    ratio = big["width"] * big["height"] / (middle["width"] * middle["height"])
    assert ratio == pytest.approx(tokens[0] / tokens[1], rel=0.02)


def test_it_works_by_keyboard_in_light_and_dark_and_on_a_phone(page):
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert page.locator(".readout").inner_text().startswith("docs/middle: ")
    page.get_by_role("button", name="Tokens", exact=True).focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    assert page.locator("tbody td:nth-child(2)").all_inner_texts() == [HOSTILE, "middle", "big"]
    backgrounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(255, 255, 255)", "rgb(18, 22, 29)"]
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=20))
def test_treemap_boxes_are_in_proportion_and_never_overlap(sizes):
    sizes.sort(reverse=True)
    boxes = list(layout(sizes, 100, 50))
    assert [box.width * box.height for box in boxes] == pytest.approx([size * 5000 / sum(sizes) for size in sizes])
    for a, b in combinations(boxes, 2):
        across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
        down = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
        assert min(across, down) < 1e-6
