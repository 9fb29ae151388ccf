"""Reading what was typed into a form, and answering it."""

import math

from flask import flash, redirect, request
from werkzeug import Response

from seamgrade.errors import SeamgradeError
from seamgrade_station.quality.disputes import MOST_NAME_LETTERS


def typed_text(name: str, longest: int = MOST_NAME_LETTERS) -> str:
    """On one line, and empty if it was left out."""
    text = " ".join(request.values.get(name, "").split())
    if len(text) > longest:
        raise SeamgradeError(f"{_label(name)}: more than {longest} characters")
    if not text.isprintable():
        raise SeamgradeError(f"{_label(name)}: holds a character that cannot be shown")
    return text


def typed_number(name: str) -> float | None:
    if not (text := typed_text(name)):
        return None
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise SeamgradeError(f"{_label(name)}: “{text}” is not a number")
    return number


def done(message: str, then: str, tone: str = "good") -> Response:
    """Redirect, so that reloading the page does not repeat the action."""
    flash(message, tone)
    return redirect(then, 303)


def _label(name: str) -> str:
    return name.replace("_", " ")
