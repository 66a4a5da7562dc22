"""The dashboard, in headless Chromium on the same cores."""

import asyncio
import json
import multiprocessing
import tempfile
import time
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from benchmarks.daemon import raman_rig
from benchmarks.figures import Figure
from benchside.simulators.hr800 import dentin_map, write_map
from tests.dashboard.browser import chromium
from tests.rig import Rig, wait_for

# Each sample is the time at which it was pushed. This notes the newest at the frame that shows it.
NOTE_DRAWS = """() => {
    window.draws = [];
    const Plot = uPlot;
    window.uPlot = Object.assign(function (options, ...rest) {
        options.hooks.draw.push((chart) => {
            const newest = chart.data[1].at(-1);
            requestAnimationFrame(() => draws.push([newest, Date.now() / 1000]));
        });
        return new Plot(options, ...rest);
    }, Plot);
}"""


def sample(rig: Rig, seconds: float, origin_s: float, delays_s: list[float]) -> None:
    """200 Hz, noting how long each sample takes to be acknowledged."""
    with rig.connect() as lab, lab.publish("probe", {"pushed": "float32"}) as probe:
        started = time.perf_counter()
        for n in range(round(200 * seconds)):
            time.sleep(max(0, started + n / 200 - time.perf_counter()))
            before = time.perf_counter()
            probe.push(pushed=time.time() - origin_s)
            probe.flush()
            delays_s.append(time.perf_counter() - before)


def latency(rig: Rig, browser):
    page, origin_s = browser.new_page(), time.time()
    page.goto(rig.cli("open", "--print").strip())
    page.evaluate(NOTE_DRAWS)
    sample(rig, 20, origin_s, [])
    newest, shown = np.array(page.evaluate("draws")).T
    # Every sample waits for the first frame that has it.
    pushed = np.arange(newest[0] + 2, newest[-1], 0.005)
    median, p99 = np.percentile(
        shown[np.searchsorted(newest, pushed)] - origin_s - pushed, [50, 99]
    )
    yield Figure("From pushing a sample to the frame that shows it, median", median)
    yield Figure("Its 99th percentile", p99)
    page.close()


def watch(url: str, viewers: int) -> None:
    """All but one take each view at the pace of a screen. That one never reads."""

    async def viewer(session, stalled):
        socket = await session.ws_connect(url.replace("/?", "/api/live?"))
        while not stalled:
            if (message := json.loads(await socket.receive_str()))["type"] == "view":
                await asyncio.sleep(1 / 60)
                await socket.send_json({"shown": message["stream"]})
        await asyncio.Event().wait()

    async def everyone():
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(viewer(session, n == 0) for n in range(viewers)))

    asyncio.run(everyone())


def crowd(rig: Rig):
    url = rig.cli("open", "--print").strip()
    processes = [psutil.Process(p["pid"]) for p in rig.status()["processes"].values()]
    for viewers in (0, 20):
        watcher = multiprocessing.get_context("spawn").Process(target=watch, args=(url, viewers))
        watcher.start()
        sample(rig, 12, time.time(), delays_s := [])
        memory_mb = sum(process.memory_info().rss for process in processes) / 1e6
        watcher.kill()
        who = f"{viewers} viewers, one of them stalled" if viewers else "no viewer"
        yield Figure(f"An acknowledgement with {who}", np.median(delays_s[400:]))
        yield Figure("The daemon's memory then", memory_mb, "MB")


def large_map(browser):
    with raman_rig() as rig:
        write_map(dentin_map(100_000), rig.start().folder / "large.txt").rename(
            rig.folder / "exports" / "large.txt"
        )
        wait_for(rig.files)
        page, url = browser.new_page(), rig.cli("open", "--print").strip()
        card = page.locator(".raster-panel")

        def timed(what, act, selector=".raster-panel"):
            texts = page.locator(selector).all_inner_texts
            before, started = texts(), time.perf_counter()
            act()
            wait_for(lambda: texts() != before, interval_s=0.002)
            return Figure(f"A map of 100,000 points: {what}", time.perf_counter() - started)

        yield timed("opening the page", lambda: page.goto(url))
        yield timed("a click", card.locator("canvas").click, "[data-stream=raman] h3")
        yield timed("another k", lambda: card.locator("[name=k]").select_option("5"))
        for what, colour in ("another colouring", "pca/scores/0"), ("a new band", "band"):
            yield timed(what, lambda c=colour: card.locator("[name=colour]").select_option(c))


def measure():
    with chromium() as chrome, tempfile.TemporaryDirectory() as folder:
        scripted = Rig(Path(folder)).start("")
        try:
            yield from latency(scripted, chrome)
            yield from crowd(scripted)
        finally:
            scripted.kill_all()
        yield from large_map(chrome)
