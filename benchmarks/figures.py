"""A measured figure, beside its peer and its target. Each benchmark's `measure()` yields them."""

from dataclasses import dataclass

HEADINGS = ("What", "Benchside", "Peer", "Speed-up", "Target")


@dataclass(frozen=True)
class Figure:
    """A `unit` that ends in "/s" or "×" is better high, and any other low. Times are in "s".

    With a peer, `target` is the speed-up to reach. Without, it is the value itself.
    """

    what: str
    value: float
    unit: str = "s"
    peer: str = ""
    peer_value: float = 0.0
    target: float | None = None

    @property
    def missed(self) -> bool:
        if self.target is None:
            return False
        return (
            self._against(self.peer_value) < self.target
            if self.peer
            else self._against(self.target) < 1
        )

    def cells(self) -> tuple[str, ...]:
        peer = speed_up = target = ""
        if self.peer:
            peer = f"{self.peer}: {shown(self.peer_value, self.unit)}"
            speed_up = shown(self._against(self.peer_value), "×")
        if self.target is not None:
            target = shown(self.target, "×" if self.peer else self.unit)
            target += ", **missed**" if self.missed else ""
        return self.what, shown(self.value, self.unit), peer, speed_up, target

    def _against(self, other: float) -> float:
        better_high = self.unit.endswith(("/s", "×"))
        return self.value / other if better_high else other / max(self.value, 1e-12)


def shown(value: float, unit: str) -> str:
    """To two or three digits."""
    if unit == "s" and value < 0.1:
        value, unit = (value * 1e3, "ms") if value >= 1e-4 else (value * 1e6, "µs")
    number = f"{float(f'{value:.3g}'):,.0f}" if value >= 10 else f"{value:.2g}"
    return f"{number}{'' if unit[0] in '×%' else ' '}{unit}"
