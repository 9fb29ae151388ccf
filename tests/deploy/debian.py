"""Debian roots to test in, and the wheels to install there. All of this downloads."""

import os
import subprocess
import sys

from tests.support import PROJECT, need_program


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def bootstrap(root, suite, packages, *options):
    run(need_program("mmdebstrap"), *options, f"--include={','.join(packages)}", suite, root)
    return root


def build_wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=PROJECT)
    return next(folder.glob("seamgrade-*.whl"))


def pip(*arguments):
    """For another machine's Python, so the versions that this one is held to do not apply."""
    environment = {name: value for name, value in os.environ.items() if name != "PIP_CONSTRAINT"}
    run(sys.executable, "-m", "pip", *arguments, "--quiet", "--only-binary=:all:", env=environment)
