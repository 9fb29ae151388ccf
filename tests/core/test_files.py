import os

import pytest

from seamgrade.errors import ModelError, SeamgradeError
from seamgrade.files import read_limited, replacing, write_whole


def test_a_file_at_the_limit_is_read_and_one_past_it_is_refused(tmp_path):
    path = tmp_path / "model.seam"
    path.write_bytes(bytes(1_000_000))
    assert len(read_limited(path, 1)) == 1_000_000
    path.write_bytes(bytes(1_000_001))
    with pytest.raises(ModelError, match=r"model\.seam: larger than the limit of 1 MB"):
        read_limited(path, 1, ModelError)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(SeamgradeError, match=r"pipe\.jpg: not a file"):
        read_limited(tmp_path / "pipe.jpg", 1)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.seam"
    write_whole(path, b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_a_failed_write_names_the_file_that_was_asked_for(tmp_path):
    path = tmp_path / "absent" / "model.seam"
    with pytest.raises(FileNotFoundError) as caught:
        write_whole(path, b"new")
    assert caught.value.filename == str(path)
