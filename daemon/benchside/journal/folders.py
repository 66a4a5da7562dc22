"""Where a daemon keeps its own files: in a hidden folder beside the runs, on the same disk."""

from pathlib import Path

RUNS_FOLDER = "runs"
KEYS_FOLDER = "keys"


class Folders:
    def __init__(self, runs: Path) -> None:
        self.runs = runs
        self.damaged = runs / "damaged"
        self.state = runs / ".benchside"
        self.journals = self.state / "journals"
        self.ledger = self.state / "ledger.log"
        self.shelf = self.state / "sealed.log"
        self.address = self.state / "hub.json"
        self.dashboard_key = self.state / "dashboard.key"
        self.dashboard_url = self.state / "dashboard.url"
        self.scratch = self.state / "scratch"

    def journal(self, run: int) -> Path:
        return self.journals / str(run)
