import subprocess
import sys

from tests.support import run_cli

FIXED_COMMANDS = {
    "demo",
    "train",
    "grade",
    "evaluate",
    "run",
    "export",
    "keygen",
    "push",
    "rollback",
    "status",
}


def test_help_lists_every_command_without_loading_anything_heavy():
    done = run_cli("--help", env={"PYTHONPROFILEIMPORTTIME": 1})
    listed = {line.split()[0] for line in done.stdout.partition("Commands:\n")[2].splitlines()}
    assert listed >= FIXED_COMMANDS
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "cv2", "PIL", "flask", "rich", "cryptography", "sklearn", "paho"}


def test_a_missing_extra_is_named(tmp_path):
    script = "import sys; sys.modules['amqtt'] = None; import seamgrade.__main__"
    done = subprocess.run(
        [sys.executable, "-c", script, "demo"], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert 'pip install ".[train]"' in done.stderr
    assert not list(tmp_path.iterdir())
