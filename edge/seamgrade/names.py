"""What a station, a topic prefix and a recipe may be called."""

import unicodedata

from seamgrade.errors import SeamgradeError

MAX_RECIPE_LETTERS = 100


class BadName(SeamgradeError, ValueError):
    """Also a ValueError, so that a config reader can say which key held it."""


def check_station(name: str) -> str:
    """A station's name is one topic level, and must not read as a pattern or a list after `--to`."""
    return _check("station name", name, 64, "/+#*?[],")


def check_pattern(pattern: str) -> str:
    return _check("station name or pattern", pattern, 64, "/+#,")


def check_prefix(prefix: str) -> str:
    _check("topic prefix", prefix, 200, "+#")
    if prefix.startswith("$") or "" in prefix.split("/"):
        raise BadName(f"the topic prefix {prefix!r} must not start with $ or /, end with /, or hold //")
    return prefix


def check_recipe(name: str) -> str:
    return _check("recipe name", name, MAX_RECIPE_LETTERS, "")


def _check(kind: str, name: str, longest: int, forbidden: str) -> str:
    if not 0 < len(name) <= longest:
        raise BadName(f"a {kind} must have 1 to {longest} characters, not {len(name)}")
    if name != name.strip():
        raise BadName(f"the {kind} {name!r} must not start or end with a space")
    for letter in name:
        if letter in forbidden or not letter.isprintable():
            raise BadName(f"the {kind} {name!r} must not hold {letter!r}")
    return name


def folded(name: str) -> str:
    """The form in which two spellings that a person would call the same name are equal."""
    return unicodedata.normalize("NFKC", name).strip().casefold()
