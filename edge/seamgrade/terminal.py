"""Showing users' text in a terminal."""


def printable(text: object) -> str:
    """One line, with control characters spelt out so that a name cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))
