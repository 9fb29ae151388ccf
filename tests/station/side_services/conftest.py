import pytest

from tests.station.side_services.bench import Bench


@pytest.fixture(autouse=True)
def instant_metering(monkeypatch):
    monkeypatch.setattr("seamgrade_station.cameras.rig.METERING_S", 0)


@pytest.fixture
def bench(tmp_path, one_lamp_model):
    with Bench(tmp_path, one_lamp_model).running() as running:
        yield running


@pytest.fixture
def empty_bench(tmp_path):
    with Bench(tmp_path).running() as running:
        yield running
