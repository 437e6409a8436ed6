import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

# Before they are imported, so that a check that fails in them shows its values.
pytest.register_assert_rewrite("checks", "consistency", "everyday", "gpus", "rig")

from nodes import Nodes  # noqa: E402
from rig import ENVIRONMENT, Rig, until  # noqa: E402


def zeromq_threads():
    return [name for name in Path("/proc/self/task").glob("*/comm") if name.read_text().startswith("ZMQbg")]


@pytest.fixture(autouse=True, scope="module")
def _leaves_no_zeromq_client():
    """One that is left dials its dead server for ever, and ends any later launcher that gets that port."""
    yield
    until(lambda: not zeromq_threads(), seconds=10)


@pytest.fixture(autouse=True, scope="session")
def _has_own_session_folders():
    """Open MPI's launchers remove their common folder under each other's feet, and killed ranks leave shared memory."""
    with (
        tempfile.TemporaryDirectory(prefix="mpi-") as folder,
        tempfile.TemporaryDirectory(prefix="mpi-", dir="/dev/shm") as memory,
    ):
        for setting, path in (("orte_tmpdir_base", folder), ("btl_vader_backing_directory", memory)):
            os.chmod(path, 0o1777)
            ENVIRONMENT[f"OMPI_MCA_{setting}"] = path
        yield


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as started:
        yield started


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(request):
    return request.param


@pytest.fixture
def small_disk(tmp_path):
    """A file system of two megabytes."""
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", disk], capture_output=True).returncode != 0:
        pytest.skip("mounting needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def memory_group():
    """A cgroup of 300 MB, for a process that ends before the test does."""
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    above, limit = (f"memory{own['memory']}", "memory.limit_in_bytes") if "memory" in own else ("", "memory.max")
    group = Path("/sys/fs/cgroup", above, f"waitline-test-{os.getpid()}")
    with contextlib.suppress(OSError):
        group.mkdir()
    try:
        if not (group / limit).exists() or Path("/proc/swaps").read_text().count("\n") > 1:
            pytest.skip("it needs root, the memory controller of cgroups, and no swap")
        (group / limit).write_text("300000000")
        yield group
    finally:
        until(lambda: not group.exists() or group.rmdir() is None)


@pytest.fixture
def nodes(rig):
    if subprocess.run(["unshare", "--net", "--time", "true"], capture_output=True).returncode != 0:
        pytest.skip("network and time namespaces need root")
    made = Nodes(rig)
    try:
        made.create()
        yield made
    finally:
        for node, name in enumerate(made.names):
            for process in made.processes(node):
                os.kill(int(process), 9)
            subprocess.run(["ip", "netns", "delete", name], check=False)
