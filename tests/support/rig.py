"""Starts Waitline, MPI jobs and servers for the tests and benchmarks, and ends all that it started."""

import contextlib
import fcntl
import functools
import json
import os
import random
import re
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
import uuid
from pathlib import Path

from consistency import assert_consistent

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build" / "bin"
WAITLINE = str(BIN / "waitline")
LIBRARIES = ROOT / "build" / "mpi"
ENVIRONMENT = os.environ | {
    "OMPI_CC": "gcc",
    "MPICH_CC": "gcc",
    "I_MPI_CC": "gcc",
    "I_MPI_ROOT": str(LIBRARIES / "intel"),
    "I_MPI_FABRICS": "shm",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "HWLOC_PLUGINS_PATH": "/nonexistent",  # loading them takes much of a launcher's start
    "UCX_TLS": "self,sm",
    "UCX_LOG_LEVEL": "error",
    "OMP_NUM_THREADS": "1",
    "WAITLINE_CONFIG": "",
    "OPENBLAS_NUM_THREADS": "1",
}
# Root may sample the kernel and read any process, which hides faults. Without its capabilities it is as any user.
ORDINARY = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# Below those that the kernel hands out, where a launcher could get a dead server's port. See wire/link/spare_ports.hpp.
# Each of pytest's workers has its own.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
TEST_RUN = os.environ.get("PYTEST_XDIST_TESTRUNUID", uuid.uuid4().hex)
OWN_PORTS = range(20000 + WORKER, 32768, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
PORTS = iter(random.sample(OWN_PORTS, len(OWN_PORTS)))


def tool(name, mpi):
    """Debian's, or that of a library which scripts/test-slow has installed."""
    return f"{name}.{mpi}" if mpi in ("openmpi", "mpich") else str(LIBRARIES / mpi / "bin" / name)


@functools.cache
def program(source, *flags, mpi="openmpi"):
    """Compiles a C or Fortran file under tests/, and returns the executable."""
    name = "".join([Path(source).stem, *(re.sub(r"\W", "", flag) for flag in flags)])
    binary = ROOT / "build" / "programs" / mpi / name
    binary.parent.mkdir(exist_ok=True, parents=True)
    compiler = tool("mpicc" if source.endswith(".c") else "mpifort", mpi)
    command = [compiler, "-g", "-O1", "-pthread", *flags, ROOT / "tests" / source, "-o", binary]
    # Another worker or thread may be running it, so it is built once for all of them.
    with Path(f"{binary}.lock").open("a+") as built_for:
        fcntl.flock(built_for, fcntl.LOCK_EX)
        built_for.seek(0)
        if built_for.read() != TEST_RUN:
            subprocess.run(command, check=True, env=ENVIRONMENT | {"LD_RUN_PATH": str(LIBRARIES / mpi / "lib")})
            built_for.truncate(0)
            built_for.write(TEST_RUN)
    return str(binary)


def forbidding(*calls):
    """Put before a command, it has "perf", "ptrace" or "ioctl" refused."""
    return [word for call in calls for word in (program("programs/forbid.c"), call)]


def line_of(source, text):
    """The number of the first line that holds the text, in a file under tests/."""
    return next(number for number, line in enumerate((ROOT / "tests" / source).open(), 1) if text in line)


def mpirun(ranks, *command, mpi="openmpi"):
    options = ["--oversubscribe", "--bind-to", "none"] if mpi.startswith("openmpi") else ["-iface", "lo"]
    # Intel's mpirun is a script that takes any mpiexec from the path.
    return [tool("mpiexec" if mpi == "intel" else "mpirun", mpi), *options, "-n", str(ranks), *map(str, command)]


def scenario(name, ranks, *arguments, mpi="openmpi"):
    return mpirun(ranks, program(f"programs/{name}.c", mpi=mpi), *arguments, mpi=mpi)


def free_port():
    for port in PORTS:
        with contextlib.suppress(OSError), socket.socket() as listener:
            listener.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


def until(condition, seconds=60, pause=0.02):
    """Returns the condition's first true value. A server that does not answer yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, LookupError):
            if value := condition():
                return value
        time.sleep(pause)
    return condition() or _timed_out(condition)


def _timed_out(condition):
    raise TimeoutError(f"the condition at {condition.__code__.co_filename}:{condition.__code__.co_firstlineno}")


def stacks_of(process):
    """A line that names it, and one for each distinct stack, innermost function first."""
    lines = [f"process {process}"]
    with contextlib.suppress(OSError):
        lines[0] += f", {Path(f'/proc/{process}/comm').read_text().strip()}"
        listing = subprocess.run(["eu-stack", "-n", "24", "-p", str(process)], capture_output=True, text=True).stdout
        for thread in listing.split("TID ")[1:]:
            lines.append("  " + " < ".join(re.findall(r"^#\d+ +0x\w+ +([^(\n]{1,60})", thread, re.MULTILINE)))
    return list(dict.fromkeys(lines))


def self_timed(output):
    """What a scenario printed with report()."""
    return {name: float(seconds) for name, seconds in re.findall(r"^(\w+) \d+ ([\d.]+)$", output, re.MULTILINE)}


def checked(report):
    """Every report that a test reads must agree with itself. Those that earlier releases stored are as they were."""
    if "minor_findings" in report:
        assert_consistent(report)
    return report


class Web:
    def __init__(self):
        self.address = f"127.0.0.1:{free_port()}"

    def text(self, path):
        with LOOPBACK.open(f"http://{self.address}{path}", timeout=30) as response:
            return response.read().decode()

    def ask(self, path, headers=None):
        """Returns the status and the body."""
        request = urllib.request.Request(f"http://{self.address}{path}", headers=headers or {})
        try:
            with LOOPBACK.open(request, timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def json(self, path):
        return json.loads(self.text(path))

    def jobs(self):
        return self.json("/api/v1/jobs")["jobs"]

    def job_id(self, beginning=""):
        return until(lambda: next((job["id"] for job in self.jobs() if job["id"].startswith(beginning)), None))

    def report(self, job=None):
        return checked(self.json(f"/api/v1/jobs/{job or self.jobs()[0]['id']}"))

    def report_when(self, condition, job=None, seconds=60):
        return until(lambda: report if condition(report := self.report(job)) else None, seconds)

    def finding_when(self, condition, seconds=60):
        return until(lambda: next(filter(condition, self.report()["findings"]), None), seconds, pause=0.05)

    def final_report(self, job=None):
        return self.report_when(lambda report: report["job"]["state"] != "running", job)

    def series(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)$", self.text("/metrics"), re.MULTILINE)
        return float(found[1]) if found else None


class Process(subprocess.Popen):
    """It leads a session of its own, and writes to files."""

    def __init__(self, command, folder, environment, **options):
        stem = folder / uuid.uuid4().hex[:8]
        self.files = [stem.with_suffix(".out"), stem.with_suffix(".err")]
        with self.files[0].open("wb") as out, self.files[1].open("wb") as err:
            options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err} | options
            super().__init__(
                list(map(str, command)), cwd=folder, env=ENVIRONMENT | environment, start_new_session=True, **options
            )

    @property
    def out(self):
        return self.files[0].read_text()

    @property
    def err(self):
        return self.files[1].read_text(errors="replace")

    def finish(self, status=0, seconds=240):
        try:
            self.wait(seconds)
        except subprocess.TimeoutExpired:
            raise self.stuck("still runs") from None
        assert status is None or self.returncode == status, f"status {self.returncode}: {self.err[-2000:]}"
        return self

    def stuck(self, symptom):
        stacks = "\n".join(line for process in self.session() for line in stacks_of(process))
        return TimeoutError(f"{self.args} {symptom}:\n{self.err[-1000:]}\n{stacks}")

    def kill_session(self):
        for member in self.session():
            with contextlib.suppress(ProcessLookupError):
                os.kill(member, signal.SIGKILL)
        self.wait()

    def session(self):
        """The ids of the processes in its session that still run."""
        members = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                fields = stat.read_text().rpartition(")")[2].split()
                state, session, threads = fields[0], int(fields[3]), int(fields[17])
                # A process whose first thread has ended keeps its sockets until the last one has.
                if session == self.pid and (state != "Z" or threads > 1):
                    members.append(int(stat.parent.name))
        return members


class Service:
    """An aggregator and a collector, as a site would run them."""

    def __init__(self, rig, *options, aggregators=1, collector=True, under=()):
        self.rig, self.web = rig, Web()
        self.link = f"127.0.0.1:{free_port()}"
        self.socket = f"waitline-test-{uuid.uuid4().hex}"
        command = [*under, WAITLINE, "aggregator", "--listen", self.web.address, "--link", self.link, *options]
        self.command = mpirun(aggregators, *command) if aggregators > 1 else command
        self.start_aggregator()
        self.collector = self.start_collector(self.socket) if collector else None

    def start_aggregator(self):
        self.aggregator = self.rig.start(self.command)
        try:
            until(lambda: self.web.text("/healthz"))
        except OSError:
            raise self.aggregator.stuck("does not answer") from None

    def start_collector(self, socket_name, *options, link=None, under=(), **environment):
        collector = self.rig.start(
            [*under, WAITLINE, "collector", "--aggregator", link or self.link, "--socket", socket_name, *options],
            environment,
        )
        until(lambda: "collecting" in collector.err)
        return collector

    def start_job(self, command, **environment):
        probe = subprocess.check_output([WAITLINE, "probe-path"], text=True).strip()
        return self.rig.start(command, {"LD_PRELOAD": probe, "WAITLINE_SOCKET": self.socket} | environment)


class Rig(contextlib.AbstractContextManager):
    def __init__(self, folder):
        self.folder, self.processes = Path(folder), []
        self.others = []  # each lists the ids of processes that were started, but have left their session
        self.clients = contextlib.ExitStack()

    def __exit__(self, *error):
        self.clients.close()
        for pid in [pid for find in self.others for pid in find()]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for process in self.processes:
            process.kill_session()

    def start(self, command, environment=None, **options):
        self.processes.append(Process(command, self.folder, environment or {}, **options))
        return self.processes[-1]

    def start_watch(self, command, *options, environment=None, under=(), as_root=False, **popen):
        self.web = Web()
        flags = ["--json", "report.json", "--listen", self.web.address, *options]
        return self.start(
            [*under, *([] if as_root else ORDINARY), WAITLINE, "run", *flags, "--", *command], environment, **popen
        )

    def watch(self, command, *options, status=0, environment=None, as_root=False):
        """Returns the ended process and its report."""
        return self.start_watch(command, *options, environment=environment, as_root=as_root).finish(
            status
        ), self.report()

    def replay(self, archive, *options, **popen):
        self.start([WAITLINE, "replay", "--json", "report.json", *options, archive], **popen).finish()
        return self.report()

    def report_on_disk(self):
        return json.loads((self.folder / "report.json").read_text())

    def report(self):
        return checked(self.report_on_disk())

    def tell(self, name):
        (self.folder / name).touch()

    def hear(self, name):
        until((self.folder / name).exists)

    def write_archive(self, *shape):
        folder = self.folder / "-".join(map(str, ["archive", *shape]))
        self.start([BIN / "write_archive", folder, *shape]).finish()
        return folder / "traces.otf2"
