"""Numbers as locales write them: 1234.5, 1234,5, 1,234.5, 1.234,5 and 1 234,5."""

import re

MISSING = frozenset({"", ".", "na", "n/a", "#n/a", "null", "none"})
NUMBER = re.compile(
    r"""[-+−]?(?:
        (?:\d+(?:[.,]\d+|\.)? | [.,]\d+) (?:[eE][-+−]?\d+)?
        | [1-9]\d{0,2} (?P<group>[.,'\u2019 \xa0\u202f]) \d{3} (?:(?P=group)\d{3})*
          (?:(?!(?P=group))[.,]\d+)?
    )""",
    re.VERBOSE,
)
# The mark in 1,234 or 1.234 is a decimal one in some countries, and groups thousands in others.
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_ERROR = re.compile(r"##+|#\w+[!?]|#DIV/0!|#?N/A|nan|-?inf(inity)?", re.IGNORECASE)


def number(cell: str, mark: str = "") -> float:
    """Given the table's decimal `mark`, refuses what could be a thousand times as much.

    Raises `ValueError` with the end of a sentence about the cell.
    """
    if mark and mark not in cell and _EITHER.fullmatch(cell):
        raise ValueError("could hold a decimal mark or group thousands. Save it with no grouping")
    try:
        return float(cell)
    except ValueError:
        if not (found := NUMBER.fullmatch(cell.removesuffix(","))):
            raise ValueError("is no number") from None
    return float(cell.replace(found["group"] or " ", "").replace(",", ".").replace("−", "-"))


def decimal_mark(cell: str) -> str:
    """The one that `cell` shows beyond doubt, if any."""
    if not (found := NUMBER.fullmatch(cell)) or _EITHER.fullmatch(cell):
        return ""
    return next((mark for mark in ".," if mark in cell and mark != found["group"]), "")


def is_spreadsheet_error(cell: str) -> bool:
    return bool(_ERROR.fullmatch(cell))
