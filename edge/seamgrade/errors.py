"""The errors that a user can act on."""


class SeamgradeError(Exception):
    """Bad input or set-up. The message is one line that names the file or setting, and the cause."""


class FrameError(SeamgradeError, ValueError):
    """An array that is not a frame this model can take."""


class ModelError(SeamgradeError):
    """A model file that cannot be used."""


def needs_extra(extra: str) -> str:
    """The end of a sentence about something that the base install cannot do."""
    return f"needs the '{extra}' extra: in the seamgrade folder, run pip install \".[{extra}]\""
