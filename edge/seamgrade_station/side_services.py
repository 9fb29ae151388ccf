"""What runs beside the grading loop: quality upkeep, the page and Home Assistant's discovery."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from seamgrade_station.home_assistant import discovery
from seamgrade_station.mqtt.link import Link
from seamgrade_station.page.service import Page
from seamgrade_station.quality.service import Quality

if TYPE_CHECKING:
    from seamgrade_station.station import Station


def attach(station: "Station") -> ExitStack:
    """Call before the first frame: a check that failed in the last run must still stop grading."""
    config, link = station.config, station.link
    with ExitStack() as services:
        quality = Quality(station)
        services.callback(quality.close)
        if config.page.enabled:
            services.callback(Page(station, quality).close)
        if link and config.mqtt and config.mqtt.home_assistant:
            link.on_connect(lambda: _introduce(link))
        return services.pop_all()


def _introduce(link: Link) -> None:
    for topic, entity in discovery(link.topics):
        link.publish(topic, entity, retain=True)
