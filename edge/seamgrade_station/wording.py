"""How the page and the audit report put a station's records into words."""

from datetime import datetime

from seamgrade.result import Result
from seamgrade_station.quality.checks import Check

_REASONS = {
    "no_seam": "no seam found",
    "blurred": "the picture is blurred",
    "exposure": "too dark or too bright",
    "several_seams": "more than one seam is in view",
    "hidden": "part of the seam is hidden",
    "lamp": "one of the two lamps is not working",
    "unfamiliar": "cloth unlike the model's training",
    "no_model": "no model is installed",
    "unknown_recipe": "the recipe is not installed",
    "camera_changed": "the camera settings differ from the model's",
    "check_failed": "the reference check failed",
}
_TONES = {"Pass": "good", "Fail": "bad", "Borderline pass": "warn", "Borderline fail": "bad"}


def reason_text(reason: str | None) -> str:
    return _REASONS.get(reason or "", (reason or "").replace("_", " "))


def verdict_text(result: Result) -> str:
    return f"Borderline {result.verdict}" if result.borderline else result.verdict.capitalize()


def verdict_tone(result: Result) -> str:
    """Only a clear pass is green."""
    return _TONES.get(verdict_text(result), "muted")


def check_tone(check: Check) -> str:
    return "bad" if not check.ok else "good" if check.findings else "accent"


def local_time(utc: str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromisoformat(utc).astimezone().strftime(pattern)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "."


FILTERS = {
    "reason": reason_text,
    "verdict": verdict_text,
    "tone": verdict_tone,
    "check_tone": check_tone,
    "local": local_time,
    "sentence": sentence,
}
