"""How pages and reports write numbers."""

import math

MISSING = "\N{EN DASH}"


def number(value: float | None, decimals: int | None = None) -> str:
    """With `decimals` places, or else with as few as it needs, up to two."""
    if value is None or not math.isfinite(value):
        return MISSING
    if decimals is not None:
        return f"{value:z,.{decimals}f}"
    return f"{value:z,.2f}".rstrip("0").rstrip(".")


def percent(fraction: float | None, decimals: int = 0) -> str:
    if fraction is None or not math.isfinite(fraction):
        return MISSING
    return f"{number(100 * fraction, decimals)}\N{NO-BREAK SPACE}%"


FILTERS = {"number": number, "percent": percent}
