"""A Debian root booted under its own systemd, with a network of its own that reaches nothing."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support import need_program, wait_until

_LONGEST_LIFE_S = 1800


class Container:
    def __init__(self, root, init_pid):
        self.root, self._init_pid = root, init_pid

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def run(self, *command, check=True):
        enter = [need_program("nsenter"), "--target", str(self._init_pid), "--all", "--"]
        done = subprocess.run(
            [*enter, *map(str, command)],
            env={"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done


@contextmanager
def booted(root, log):
    nspawn = [need_program("systemd-nspawn"), "-D", root, "--register=no", "--keep-unit", "--private-network"]
    nspawn += ["--link-journal=no", "--console=pipe", "--boot"]
    with _own_cgroups() as cgroups, log.open("wb") as output:
        join = 'for group in $GROUPS_TO_JOIN; do echo $$ > "$group/cgroup.procs"; done; exec "$@"'
        process = subprocess.Popen(
            ["sh", "-ec", join, "sh", "timeout", "--foreground", str(_LONGEST_LIFE_S), *nspawn],
            env=os.environ
            | {"GROUPS_TO_JOIN": " ".join(map(str, cgroups)), "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

        def init():
            assert process.poll() is None, log.read_text()
            children = psutil.Process(process.pid).children(recursive=True)
            return next((child.pid for child in children if _name(child) == "systemd"), None)

        try:
            container = Container(root, wait_until(init, 120, "systemd to start"))
            state = ["systemctl", "is-system-running", "--wait"]
            wait_until(
                lambda: container.run(*state, check=False).stdout.strip() in ("running", "degraded"), 120
            )
            yield container
        finally:
            process.terminate()  # systemd-nspawn turns this into an orderly shutdown.
            process.wait(180)


def _name(process):
    try:
        return process.name()
    except psutil.NoSuchProcess:
        return None


@contextmanager
def _own_cgroups():
    """New groups below this process's, so that the container's systemd manages no process but its own."""
    top, name, groups = Path("/sys/fs/cgroup"), f"seamgrade-test-{os.getpid()}", []
    mounts = (
        {"": top / "unified", "name=systemd": top / "systemd"} if (top / "unified").exists() else {"": top}
    )
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers in mounts:
            groups.append(mounts[controllers] / path.lstrip("/") / name)
            groups[-1].mkdir()
    try:
        yield groups
    finally:
        for group in groups:
            for folder, _, _ in os.walk(group, topdown=False):
                Path(folder).rmdir()
