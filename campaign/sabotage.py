"""Shows that the checker can fail: the product is broken on purpose, in one way at a time."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from campaign.daemon import wait_for
from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario

MODULE = "campaign.patches.breakages"
DEATHS = ("die_around_acknowledgements", "die_while_sealing")


class Breakage(NamedTuple):
    """`patch` must lead to a violation that begins with `verdict`. `source` is killed once."""

    patch: str
    verdict: str
    source: str = ""
    stages: bool = False


BREAKAGES = [
    Breakage("no_check_for_repeats", "Repeated"),
    Breakage("acknowledging_before_writing", "Lost"),
    Breakage("writing_the_file_in_place", "Unreadable"),
    Breakage("no_ledger", "Repeated", "camera"),
    Breakage("storing_fewer_digits", "Altered"),
    Breakage("no_mark_at_a_gap", "Unmarked", "eye"),
    Breakage("live_results_that_are_slightly_off", "Unlike", "raman", stages=True),
]
CONTROL = Breakage("", "", "camera")


def sabotage(folder: Path, size: int, seed: int) -> Outcome:
    """Tries the first `size` breakages, and the same deaths with none."""
    outcome, chosen = Outcome(), BREAKAGES[:size]
    with ThreadPoolExecutor(3) as pool:
        control, *found = pool.map(lambda each: _try(folder, each, seed), [CONTROL, *chosen])
    outcome.violations += control
    for breakage, violations in zip(chosen, found, strict=True):
        caught = any(violation.startswith(breakage.verdict) for violation in violations)
        name = breakage.patch.replace("_", " ").capitalize()
        outcome.figures[name] = f'caught, as "{breakage.verdict}"' if caught else "not caught"
        outcome.expect(caught, f"The checker missed: {name}. It found {violations}.")
    return outcome


def _try(parent: Path, breakage: Breakage, seed: int) -> list[str]:
    (folder := parent / (breakage.patch or "control")).mkdir()
    sources = (breakage.source,) if breakage.source else ()
    load = Load(sources, breakage.stages, image_s=0.1, marks_per_run=10**9)
    patches = [f"{MODULE}:{name}" for name in (breakage.patch, *DEATHS) if name]
    rig = Rig(folder, seed, load, patches=patches)
    rig.daemon.env["CAMPAIGN_FOLDER"] = str(folder)
    with rig:
        wait_for(lambda: len(rig.truth.receipts["probe"]) > 30, "the script's rows")
        for source in sources:
            rig.await_rows(**{source: 2})
            rig.daemon.process(f"source:{source}").kill()
            for _ in range(2):  # The first may have been on their way.
                rig.await_rows(**{source: 1})
        rig.rest()
        rig.new_run()
        return rig.finish(compared=2).violations


SCENARIOS = [Scenario("sabotage", sabotage, len(BREAKAGES))]
