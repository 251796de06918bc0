"""The report in headless Chromium, opened from its file as a user would."""

import shutil

import pytest

import jvad
from jvad.data.labels import read_labels
from jvad.report import write_report
from tests.planted_run import BOX, Planted, planted_run

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect = playwright.expect
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)

# Chromium's own services are given nowhere to go. The page's requests are still recorded.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield chromium
        chromium.close()


@pytest.fixture
def open_report(browser):
    """Opens a run's page. The test fails on any error, alert or request outside the run."""
    contexts, faults = [], []

    def opened(run, **device):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        allowed = (f"{run.path.as_uri()}/", "data:", "blob:")
        page.on("request", lambda r: r.url.startswith(allowed) or faults.append(r.url))
        page.on("console", lambda m: m.type == "error" and faults.append(m.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto((run.path / "report.html").as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(open_report, reported):
    return open_report(reported)


def verdicts_shown(page):
    return page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.verdict)")


def download(page, path):
    with page.expect_download() as started:
        page.click("#download")
    started.value.save_as(path)
    return path


def test_shows_ranked_events_with_names_as_text(page, hostile_name):
    expect(page.locator("h1")).to_have_text("3 events to review")
    names = [hostile_name, '=gate, "north" #1', "yard/<!--<script>"]
    expect(page.locator(".card .name")).to_have_text(names)
    expect(page.locator(".timeline .name")).to_have_text(names)
    expect(page.locator(".timeline canvas")).to_have_count(3)
    expect(page.locator("#problems li")).to_contain_text(["0:08.0 to 0:09.0", "<b>empty</b>"])
    first = page.locator(".card").first
    expect(first.locator(".tags")).to_contain_text("labelled anomalous")
    for picture in (".still", ".usual img"):
        expect(first.locator(picture)).to_have_js_property("naturalWidth", 160)
    scene, box = (first.locator(part).bounding_box() for part in (".scene", ".box"))
    placed = (box["x"] - scene["x"], box["y"] - scene["y"], box["width"], box["height"])
    assert [value * 160 / scene["width"] for value in placed] == pytest.approx(BOX, abs=1)


def test_a_clip_plays(page):
    page.locator(".play").first.click()
    player = page.locator("video").element_handle()
    page.wait_for_function("video => video.currentTime > 0.3", arg=player)
    assert player.evaluate("video => video.videoWidth") == 160


def test_verdicts_survive_a_reload_and_download_as_labels(page, reported, tmp_path):
    expect(page.locator("#download")).to_be_disabled()
    for key in "rhru":
        page.keyboard.press(key)
    page.reload()
    assert verdicts_shown(page) == ["real", "harmless", "none"]
    expect(page.locator("#progress-text")).to_have_text("2 of 3 reviewed")

    path = download(page, tmp_path / "verdicts.csv")
    assert '"\'=gate, ""north"" #1",10,19,0,' in path.read_text()
    labels = read_labels(path).match([video.name for video in reported.videos], strict=True)
    spans = [[(s.start, s.end, s.label, s.box) for s in video.spans] for video in labels.values()]
    assert spans == [[(20, 49, 1, BOX)], [(10, 19, 0, BOX)], []]
    result = jvad.evaluate(reported, path)
    assert (result.micro_auc, result.counts.unknown_frames) == (1, 260)


def test_filters_and_sensitivity(page):
    page.select_option("#filter-reason", "stopped and stayed")
    expect(page.locator(".card .rank")).to_have_text(["2"])
    page.locator("#sensitivity").fill("6")
    expect(page.locator("#sensitivity-text")).to_have_text("about 10 false alarms an hour")
    expect(page.locator(".card .rank")).to_have_text(["2", "4"])
    page.select_option("#filter-video", "0")
    page.click("text=Clear the filters")
    page.locator("#sensitivity").fill("0")
    expect(page.locator(".card .rank")).to_have_text(["1"])


def test_a_timeline_zooms_and_leads_to_its_event(page):
    timeline = page.locator(".timeline").nth(2)
    area = timeline.locator(".u-over")
    area.click()
    expect(page.locator(".card.selected .rank")).to_have_text("3")
    area.hover(position={"x": 1, "y": 20})
    expect(timeline.locator(".detail")).to_contain_text("0:00.0")
    timeline.get_by_label("Zoom in").click()
    area.hover(position={"x": 1, "y": 20})
    expect(timeline.locator(".detail")).to_contain_text("0:02.")


def test_fits_a_phone_in_the_dark(open_report, reported):
    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
    page = open_report(reported, color_scheme="dark", **phone)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    harmless = page.locator("[data-label=harmless]").first
    harmless.tap()
    assert verdicts_shown(page)[0] == "harmless"
    harmless.tap()
    assert verdicts_shown(page)[0] == "none"


def test_a_quiet_run_offers_its_closest_call_and_keeps_the_verdict(open_report, tmp_path):
    run = planted_run(tmp_path, [Planted("quiet", [(30, 39, 4.2)])])
    write_report(run)
    page = open_report(run)
    expect(page.locator("h1")).to_have_text("Nothing unusual found")
    page.click("text=Show the closest calls")
    page.click("[data-label=real]")
    jvad.rethreshold(run, false_alarms_per_hour=20)
    page.reload()
    assert verdicts_shown(page) == ["real"]


def test_a_long_list_is_made_as_it_is_reached(open_report, tmp_path):
    events = [(30 * i, 30 * i + 2, 9 - i / 100) for i in range(60)]
    run = planted_run(tmp_path, [Planted("busy", events, frames=1800)])
    write_report(run, clips=1)
    page = open_report(run)
    expect(page.locator(".card")).to_have_count(20)
    expect(page.locator("#list-end")).to_contain_text("--clips 60")
    area = page.locator(".u-over")
    area.click(position={"x": area.bounding_box()["width"] - 2, "y": 20})
    expect(page.locator(".card.selected .rank")).to_have_text("60")
    page.keyboard.press("k")
    expect(page.locator(".card.selected .rank")).to_have_text("59")
