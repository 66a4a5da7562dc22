"""The page in headless Chromium, and what viewers cost: python -m benchmarks.dashboard"""

import asyncio
import json
import multiprocessing
import tempfile
import threading
import time
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from benchmarks.daemon import raman_rig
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


def latency(rig: Rig, browser) -> None:
    page, origin_s = browser.new_page(), time.time()
    page.goto(rig.cli("open", "--print").strip())
    page.evaluate(NOTE_DRAWS)
    sample(rig, 20, origin_s, [])
    newest, shown = np.array(page.evaluate("draws")).T
    # Every sample waits for the first frame that has it.
    pushed = np.arange(newest[0] + 2, newest[-1], 0.005)
    delays_ms = 1e3 * (shown[np.searchsorted(newest, pushed)] - origin_s - pushed)
    median, p99 = np.percentile(delays_ms, [50, 99])
    print(f"a sample is on screen after {median:.0f} ms (median), {p99:.0f} ms (99th percentile)")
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


def crowd(rig: Rig) -> None:
    url = rig.cli("open", "--print").strip()
    processes = [psutil.Process(p["pid"]) for p in rig.status()["processes"].values()]
    for viewers in (0, 20):
        watcher = multiprocessing.get_context("spawn").Process(target=watch, args=(url, viewers))
        watcher.start()
        delays_s, memory = [], []
        feeder = threading.Thread(target=sample, args=(rig, 24, time.time(), delays_s))
        feeder.start()
        for _ in range(2):
            time.sleep(11)
            memory.append(sum(process.memory_info().rss for process in processes) / 1e6)
        feeder.join()
        watcher.kill()
        median, p99 = np.percentile(delays_s[400:], [50, 99]) * 1e3
        print(
            f"{viewers:2} viewers: acknowledged in {median:.2f} ms (median), {p99:.2f} ms (99%); "
            f"the daemon has {memory[0]:.0f} MB after 11 s and {memory[1]:.0f} MB after 22 s"
        )


def large_map(browser) -> None:
    with raman_rig() as rig:
        write_map(dentin_map(100_000), rig.start().folder / "large.txt").rename(
            rig.folder / "exports" / "large.txt"
        )
        wait_for(rig.files)
        page, url = browser.new_page(), rig.cli("open", "--print").strip()
        card = page.locator(".raster-panel")

        def timed(what, act, selector=".raster-panel") -> None:
            texts = page.locator(selector).all_inner_texts
            before, started = texts(), time.perf_counter()
            act()
            wait_for(lambda: texts() != before, interval_s=0.002)
            print(f"100,000 points, {what}: {1e3 * (time.perf_counter() - started):.0f} ms")

        timed("opening the page", lambda: page.goto(url))
        timed("a click", card.locator("canvas").click, "[data-stream=raman] h3")
        timed("another k", lambda: card.locator("[name=k]").select_option("5"))
        for colour in ("pca/scores/0", "band"):
            timed(colour, lambda c=colour: card.locator("[name=colour]").select_option(c))


if __name__ == "__main__":
    with chromium() as chrome, tempfile.TemporaryDirectory() as folder:
        scripted = Rig(Path(folder)).start("")
        try:
            latency(scripted, chrome)
            crowd(scripted)
        finally:
            scripted.kill_all()
        large_map(chrome)
