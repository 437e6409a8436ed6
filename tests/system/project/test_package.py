"""The Debian package, installed on a copy of this system and run by real systemd."""

import json
import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from checks import assert_nothing_lost
from manual import blocks
from rig import ROOT, mpirun, program, until

pytestmark = pytest.mark.slow
UNITS = ("waitline-aggregator", "waitline-collector")


class Machine:
    def __init__(self, rig, group):
        self.rig = rig
        namespaces = ["unshare", "--pid", "--mount", "--net", "--cgroup", "--uts", "--ipc", "--fork", "--kill-child"]
        join = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', group]
        self.booted = rig.start([*join, *namespaces, ROOT / "tests/support/boot_systemd", rig.folder, ROOT])
        self.pid = until(Path(f"/proc/{self.booted.pid}/task/{self.booted.pid}/children").read_text).strip()
        until(lambda: Path(f"/proc/{self.pid}/comm").read_text() == "systemd\n" or self.booted.poll() is not None)
        assert self.booted.poll() is None, self.booted.err
        until(lambda: self.start("systemctl", "is-active", "multi-user.target").finish(None).returncode == 0)

    def start(self, *command):
        return self.rig.start(
            ["nsenter", "--target", self.pid, "--all", "--wdns=/tmp", "env", "-u", "WAITLINE_CONFIG", *command]
        )

    def run(self, *command):
        done = self.start(*command).finish(None)
        assert done.returncode == 0, done.out + done.err + self.start("journalctl", "-n", 40).finish(None).out
        return done.out

    def state(self, unit, name):
        return self.run("systemctl", "show", "--value", "-p", name, unit).strip()


@pytest.fixture
def machine(rig):
    groups = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.MULTILINE)
    if os.geteuid() != 0 or not groups:
        pytest.skip("systemd needs root and cgroup v2")
    (group := Path(groups[1]) / f"waitline-test-{uuid.uuid4().hex}").mkdir()
    try:
        yield Machine(rig, group)
    finally:
        rig.__exit__()
        for folder, _, _ in os.walk(group, topdown=False):
            until(lambda folder=folder: os.rmdir(folder) is None)


@pytest.mark.parametrize("aggregators", [1, 2])
def test_the_package_watches_another_users_job_under_systemd(rig, machine, aggregators):
    subprocess.run(["cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", rig.folder], check=True)
    shutil.copy(program("programs/trouble.c"), rig.folder)
    rig.folder.chmod(0o755)
    install, enable, examine = blocks("docs/cluster.md", "bash")[1].splitlines()
    machine.run("sh", "-c", f"rm -f /etc/dpkg/dpkg.cfg.d/* && cd /srv && {install}")
    machine.run("sed", "-i", f"s/#aggregators = 1/aggregators = {aggregators}/", "/etc/waitline/waitline.toml")
    assert "--keep-reports" in machine.run("man", "-l", "/usr/share/man/man1/waitline.1.gz")
    machine.run(*enable.split())
    for unit in UNITS:
        score = re.search(r"exposure level for \S+ ([\d.]+)", machine.run("systemd-analyze", "security", unit))[1]
        print(unit, score)
        assert float(score) <= 3
    until(lambda: machine.start(*examine.split()).finish(None).returncode == 0)

    as_user = ["setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups", "env", "HOME=/tmp"]
    job = machine.start(
        *as_user, f"LD_PRELOAD={machine.run('waitline', 'probe-path').strip()}", *mpirun(2, "/srv/trouble", "work")
    )
    until(lambda: "extra_work (trouble.c" in machine.run(*as_user, "waitline", "top"), pause=0.5)
    name = re.search(r"job (\d+)", machine.run("waitline", "top"))[1]

    def analysed():
        answer = machine.start(*as_user, "waitline", "report", "--as-json", name).finish(None)
        return json.loads(answer.out)["events"]["analysed"] if answer.returncode == 0 else 0

    for unit in UNITS:
        before = analysed()
        machine.run("systemctl", "kill", "--signal=KILL", unit)
        until(
            lambda unit=unit: (machine.state(unit, "NRestarts"), machine.state(unit, "ActiveState")) == ("1", "active"),
            pause=0.2,
        )
        until(lambda before=before: analysed() > before + 200, pause=0.5)
    beat = machine.state(UNITS[0], "WatchdogTimestampMonotonic")
    until(lambda: machine.state(UNITS[0], "WatchdogTimestampMonotonic") != beat)
    machine.run("touch", "stop")
    job.finish()
    until(lambda: "finished" in machine.run("waitline", "report", name))

    machine.run("systemctl", "stop", *UNITS)
    assert [machine.state(unit, "Result") for unit in UNITS] == ["success"] * 2
    assert_nothing_lost(
        json.loads(machine.run("waitline", "report", "--state", "/var/lib/waitline", "--as-json", name))
    )
    machine.run("dpkg", "--purge", "waitline")
