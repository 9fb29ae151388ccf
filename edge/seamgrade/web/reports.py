"""Reports: single HTML files that need nothing else to be shown or printed."""

import base64
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from seamgrade.arrays import Frame
from seamgrade.web.filters import FILTERS
from seamgrade.web.thumbnails import thumbnail


def report_environment(package: str) -> Environment:
    """For the templates of `package`, which extend report.html."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("seamgrade.web")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS)
    environment.globals["stylesheet"] = Markup(
        (files("seamgrade.web") / "static/style.css").read_text("utf-8")
    )
    return environment


def picture_uri(frame: Frame, width_px: int = 480) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(thumbnail(frame, width_px)).decode()
