"""How a label is put to the operator."""


def percent(probability: float) -> str:
    """Rounding must not claim certainty."""
    return f"{min(probability, 0.99):.0%}"


def describe_label(file: str, label: str, probability: float, reason: str) -> str:
    if not reason:
        return f"{file}: {label} ({percent(probability)})"
    verdict = f"unfamiliar, nearest to {label}" if label else "no label"
    return f"{file}: {verdict}. {reason}"
