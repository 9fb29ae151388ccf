"""The station's page, put together from its parts."""

from typing import TYPE_CHECKING

from flask import Flask
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined

from seamgrade.web.app import make_app, refusal
from seamgrade_station.page import check, collect, live, results, setup
from seamgrade_station.quality.service import Quality
from seamgrade_station.wording import FILTERS

if TYPE_CHECKING:
    from seamgrade_station.station import Station


def make_station_app(station: "Station", quality: Quality, token: str | None) -> Flask:
    quality.frames.keep_more()
    app = make_app("seamgrade_station.page", token)
    app.jinja_env.undefined = StrictUndefined
    app.jinja_env.filters.update(FILTERS)
    app.jinja_env.globals["station_name"] = station.config.station
    for part in (live, setup, collect, check, results):
        app.register_blueprint(part.routes(station, quality))

    @app.errorhandler(OSError)
    def explain_disk(error: OSError) -> ResponseReturnValue:
        return refusal("That could not be done", f"the station's disk: {error.strerror}", 507)

    return app
