"""The page in a real browser, against `benchside demo`."""

import re
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from benchside.recording import open_run
from benchside.simulators.skalar.adc import TextBoard
from benchside.simulators.skalar.device import Device
from benchside.simulators.skalar.link import SocketLink
from benchside.simulators.skalar.tracker import Signals
from tests.dashboard.browser import CHROMIUM, chromium
from tests.rig import COMMAND, Rig, assert_same_runs, wait_for

pytestmark = pytest.mark.xdist_group("page")
expect.set_options(timeout=60_000)

MARKUP = '<img src=x onerror="document.title=1">'
COLOURS = """canvas => {
    const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    const spread = (rgb) => Math.max(...rgb) - Math.min(...rgb);
    const hued = (_, i) => i % 4 == 0 && spread(pixels.subarray(i, i + 3)) > 60;
    return pixels.filter(hued).length;
}"""


@pytest.fixture(scope="module")
def browser(missing):
    if not CHROMIUM:
        missing("needs Chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("demo"))
    with (rig.folder / "serve.log").open("w") as log:
        command = [*COMMAND, "demo", "--seconds", "900", "--out", rig.folder]
        rig.process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        rig.url = wait_for(lambda: re.search(r"Dashboard: (\S+)\n", rig.log()), 280)[1]
        yield rig
        assert "has a fault" not in rig.log()
    finally:
        rig.kill_all()


@pytest.fixture
def visit(browser):
    """Opens pages, and afterwards checks that they had no errors and asked no other host."""
    context = browser.new_context(viewport={"width": 1500, "height": 950})
    context.set_default_timeout(60_000)
    errors, hosts = [], set()
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("request", lambda request: hosts.update(re.findall(r"//([^:/]+)", request.url[:40])))

    def visit(url):
        page = context.new_page()
        page.goto(url)
        return page

    visit.errors = errors
    yield visit
    context.close()
    assert (errors, hosts) == ([], {"127.0.0.1"})


def panel(page, title):
    return page.locator(".panel", has=page.locator("h3", has_text=title)).first


def assert_drawn(page, title):
    canvas = panel(page, title).locator("canvas")
    wait_for(lambda: canvas.evaluate(COLOURS) > 50)


def test_each_view_has_data(demo, visit):
    page = visit(demo.url)
    titles = ["tooth-", "raman: x", "clean: x", "pca: loadings", "pca: scree", "ica: loadings"]
    titles += ["mean of each cluster", "stain clusters", "probability map", "eye: left, right"]
    for title in [*titles, "trials: overlaid", "components of convergence"]:
        assert_drawn(page, title)
    expect(panel(page, "components of")).to_contain_text("provisional")
    expect(panel(page, "clean so far")).to_contain_text(re.compile(r"\d+ convergence"))
    expect(panel(page, "each one")).to_contain_text("rejected: ")
    expect(page.locator(".gallery figure").first).to_contain_text(re.compile(r"\w+ \d+%"))
    expect(page.locator("#run-facts")).to_contain_text("enough for")
    expect(page.locator("#events")).to_contain_text("Watching")
    page.click("#theme")
    expect(page.locator("html")).to_have_class("dark")
    assert_drawn(page, "pca: loadings")


def test_a_click_on_the_map_shows_that_spectrum_and_menus_recolour_it(demo, visit):
    page = visit(demo.url)
    page.select_option("select[name=segment]", "0")
    card = panel(page, "tooth-1.txt")
    card.locator("select[name=k]").select_option("4")
    expect(card).to_contain_text("cluster 3")
    card.locator("canvas").click()
    for stream in ("raman", "clean"):
        expect(panel(page, f"{stream}: x")).to_contain_text(
            re.compile(r"x = 1[2-5] µm, y = (9|10) ")
        )
    card.locator("select[name=colour]").select_option("band")
    expect(card).to_contain_text(re.compile(r"mean from 95\d"))
    plot = panel(page, "clean: x").locator(".u-over")
    plot.drag_to(plot, source_position={"x": 5, "y": 50}, target_position={"x": 30, "y": 50})
    expect(card).to_contain_text(re.compile(r"mean from [34]\d\d"))


def test_the_operators_word_is_recorded_followed_and_repeated(demo, visit):
    page = visit(demo.url)
    with demo.connect() as lab:
        lab.new_run("judged")
    expect(page.locator("#run-name")).to_have_text("judged")
    wait_for(lambda: demo.status()["stages"]["trials"]["rows"] > 35)
    expect(page.locator("#source-eye .facts")).not_to_contain_text("earlier run")
    page.click("#pause")
    expect(page.locator("#state")).to_have_text("Paused")
    trials = panel(page, "each one").locator("tbody tr")
    trials.filter(has_text=re.compile(r"convergence\s*accepted")).last.get_by_text(
        "reject", exact=True
    ).click()
    expect(trials.filter(has_text="rejected: by the operator")).to_have_count(1)
    with demo.connect() as lab:
        wait_for(lambda: "by the operator 1" in lab.status()["stages"]["components"]["detail"])
    page.locator(".gallery figure").last.click()
    expect(page.locator(".gallery figure").last).to_have_class(re.compile("selected"))
    page.get_by_label("Another label").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".gallery figure").last).to_contain_text(f"{MARKUP} (by the operator)")
    page.click("#pause")
    with demo.connect() as lab:
        lab.new_run("next")

    [path] = wait_for(lambda: [path for path in demo.files() if "judged" in path.name])
    with open_run(path) as run:
        assert run["decisions"][0]["value"].tolist() == ["reject", MARKUP]
        accepted = sum(segment["accepted"].sum() for segment in run["trials"])
        components = run["components"][0]
        assert components["trials"][0] + components["outliers"][0] == accepted - 1
    demo.cli("analyze", path, "-o", "again.h5")
    assert_same_runs(demo.folder / "again.h5", path)


def test_buttons_start_a_run_mark_it_and_fetch_its_files(demo, visit):
    page = visit(demo.url)
    page.click("#open-new-run")
    page.fill("[name=name]", f"../{MARKUP}")
    page.fill("[name=operator]", "Åse")
    page.keyboard.press("Enter")
    expect(page.locator("#run-name")).to_have_text(f"../{MARKUP}")
    page.click("#open-mark")
    page.fill("[name=label]", "lights off")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_have_text("Marked: lights off")
    with page.expect_download() as download:
        page.click("#snapshot")
    with open_run(download.value.path()) as run:
        assert (run.metadata, run["marks"][0]["label"][0]) == ({"operator": "Åse"}, "lights off")

    with demo.connect() as lab:
        lab.new_run("after")
    [path] = wait_for(lambda: [path for path in demo.files() if "onerror" in path.name])
    page.click("#open-runs")
    page.fill("#runs input", "LIGHTS")
    expect(page.locator("#runs .count")).to_have_text("1 found")
    with page.expect_download() as download:
        page.get_by_text("Download").click()
    assert download.value.path().read_bytes() == path.read_bytes()
    with page.context.expect_page(timeout=120_000) as opened:
        page.get_by_role("link", name="Report").click()
    expect(opened.value.locator("body")).to_contain_text(MARKUP)


def test_a_wall_screen_sees_all_but_has_no_buttons(demo, visit):
    page = visit(demo.cli("open", "--read-only", "--print").strip())
    assert_drawn(page, "eye: left, right")
    expect(page.locator("button:visible")).to_have_count(1)  # Light or dark.


def test_the_page_looks_stale_without_its_server_and_comes_back_by_itself(demo, visit):
    page = visit(demo.url)
    assert_drawn(page, "eye: left, right")
    demo.process_of("web").suspend()
    expect(page.locator("#alarm")).to_contain_text("What you see is old")
    demo.kill("web")
    expect(page.locator("#state")).to_have_text("Recording")
    canvas = panel(page, "eye: left, right").locator("canvas")
    before = canvas.evaluate("canvas => canvas.toDataURL()")
    wait_for(lambda: canvas.evaluate("canvas => canvas.toDataURL()") != before)
    # The browser itself logs a connection that breaks.
    visit.errors[:] = [error for error in visit.errors if "WebSocket" not in error]


def test_a_scripts_streams_get_views_from_their_layouts_alone(rig, browser, visit):
    with rig.start("").connect() as lab:
        t = np.arange(500)
        volts = np.column_stack([np.sin(t / 9), np.cos(t / 9)])
        lab.publish("probe", {"volts": ("float32", (2,), "V")}).push_many(
            volts=volts, time=t * 10**7
        )
        lab.publish("fft", {"power": ("float32", (500,))}).push(power=np.sin(t / 9))
        lab.publish("notes", {"text": "str"}).push(text=MARKUP)
        page = visit(rig.cli("open", "--print").strip())
        assert_drawn(page, "probe: volts")
        assert_drawn(page, "fft: the latest")
        expect(panel(page, "notes")).to_contain_text(MARKUP)
        lab.new_run()
        wait_for(rig.files)
    assert_drawn(visit(page.url), "probe: volts")  # Opened late, and so from the sealed file.


def test_an_error_goes_once_the_tracker_is_plugged_in(rig, browser, visit):
    link = SocketLink()
    link.plug_in()  # Only to find a free port.
    link.unplug()
    rig.start(f'[sources.eye]\ndriver = "skalar"\nport = "{link.port}"\n')
    problem = visit(rig.cli("open", "--print").strip()).locator("#source-eye .problem")
    expect(problem).to_contain_text("Nothing is listening")
    with Device(TextBoard(Signals.fixating(0)), link, repeat=True):
        expect(problem).to_be_empty()
