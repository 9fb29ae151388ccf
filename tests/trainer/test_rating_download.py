import os
import time
import zipfile
from pathlib import Path

import pytest

from seamgrade.errors import SeamgradeError
from seamgrade_trainer.rating.download import folder_for, unpack

FIRST = {"labels.csv": "image\n1.png\n", "1.png": "one", "camera.json": "old"}
SECOND = FIRST | {"labels.csv": "image\n1.png\n2.png\n", "2.png": "two", "camera.json": "new"}


@pytest.fixture
def take(tmp_path):
    def unpack_these(files, age_s=60):
        with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        os.utime(tmp_path / "set.zip", (time.time() - age_s,) * 2)
        return unpack(tmp_path / "set.zip", tmp_path / "set")

    return unpack_these


def held(tmp_path):
    assert {path.name for path in tmp_path.iterdir()} <= {"set", "set.zip"}
    return {path.name: path.read_text() for path in (tmp_path / "set").rglob("*") if path.is_file()}


def test_a_later_round_adds_to_the_folder_and_keeps_its_ratings(take, tmp_path):
    take(FIRST)
    (tmp_path / "set/ratings.csv").write_text("ours")
    assert take(SECOND | {"ratings.csv": "theirs"}) is None
    assert held(tmp_path) == SECOND | {"ratings.csv": "ours"}


def test_an_older_download_takes_nothing_back(take, tmp_path):
    take(SECOND)
    take(FIRST)
    assert held(tmp_path) == SECOND


def test_a_newer_download_can_drop_a_specimen(take, tmp_path):
    take(SECOND)
    assert take(FIRST, age_s=-60).read_text() == SECOND["labels.csv"]
    assert held(tmp_path)["labels.csv"] == FIRST["labels.csv"]


def test_the_same_download_again_leaves_an_edited_table_in_place(take, tmp_path):
    take(FIRST)
    (tmp_path / "set/labels.csv").write_text(edited := "image,fabric\n1.png,twill\n")
    assert take(FIRST) is None
    assert held(tmp_path)["labels.csv"] == edited
    assert take(SECOND).name == "labels-before-1.csv"
    assert held(tmp_path) == SECOND | {"labels-before-1.csv": edited}


def test_ratings_never_pass_to_another_picture_of_the_same_name(take, tmp_path):
    take(FIRST)
    with pytest.raises(SeamgradeError, match=r"1\.png is another picture"):
        take(SECOND | {"1.png": "uno"})
    assert held(tmp_path) == FIRST


def test_a_folder_zipped_on_a_mac_is_read_like_the_download(take, tmp_path):
    take({f"round 1/{name}": content for name, content in FIRST.items()} | {"__MACOSX/._1.png": ""})
    assert held(tmp_path) == FIRST
    assert (tmp_path / "set/labels.csv").exists()


def test_nothing_lands_outside_the_folder(take, tmp_path):
    take(FIRST | {"../up.png": "up"})
    assert held(tmp_path) == FIRST | {"up.png": "up"}


@pytest.mark.parametrize(
    ("files", "cause"), [({"notes.txt": ""}, "holds no pictures"), ({"1.png": bytes(65_000_000)}, "20 times")]
)
def test_a_zip_of_something_else_is_refused(take, tmp_path, files, cause):
    with pytest.raises(SeamgradeError, match=cause):
        take(files)
    assert held(tmp_path) == {}


def test_a_download_cut_short_is_refused(take, tmp_path):
    take(FIRST)
    archive = tmp_path / "set.zip"
    archive.write_bytes(archive.read_bytes()[:-40])
    with pytest.raises(SeamgradeError, match="not a whole zip"):
        unpack(archive, tmp_path / "set")


@pytest.mark.parametrize("name", ["line3.zip", "line3 (1).zip", "line3(12).ZIP"])
def test_a_browsers_numbered_copy_goes_to_the_same_folder(name):
    assert folder_for(Path("downloads", name)) == Path("downloads/line3")
