"""Which folder may include what. docs/architecture.md gives the reasons."""

import re
import subprocess

import pytest

from checks import assert_stands_alone
from rig import ROOT, WAITLINE

# What each folder may include beside itself and core/. A name that ends in "/" takes in subfolders, and one in "/*"
# does not. "system" stands for the C library's headers.
RING = "wire/ring/ os/file_descriptor os/thread_id system"
NODE = "os/ wire/ system spdlog/ fmt/"
ELF = "elfutils/ gelf.h dwarf.h"
DAEMON = "os/ wire/ agg/ collectors/ exporters/ daemon/* system spdlog/ fmt/ nlohmann/"
STAGES = "agg/* agg/matching/ agg/waits/ agg/blame/ agg/budget/ agg/series/ agg/findings/ agg/partition/"
DETECTORS = "agg/* agg/evidence/ agg/detectors/* agg/detectors/causes/"
ALLOWED = {
    "core": "",
    "core/containers": "",
    "os": "system",
    "wire/ring": RING,
    "wire/codec": "capnp/",
    "wire/link": "wire/codec/ os/ system zmq spdlog/",
    "collectors/python": "",
    "collectors/loader": "system",
    "collectors/probe": f"{RING} collectors/python/ collectors/loader/ collectors/openmp/gnu_runtime",
    "collectors/mpi": f"{RING} collectors/probe/ collectors/mpi/ collectors/openmp/team mpi.h",
    "collectors/mpi/handlers": "collectors/mpi/*",
    "collectors/mpi/front": "collectors/mpi/* collectors/loader/ collectors/openmp/ wire/ring/ system",
    "collectors/openmp": "collectors/mpi/* collectors/mpi/front/ collectors/loader/ wire/ring/ os/thread_id system",
    "collectors/jupyter": f"{RING} Python.h",
    "collectors/node": f"{NODE} collectors/node/",
    "collectors/node/kernel": f"{NODE} collectors/node/* collectors/node/sampling/ collectors/node/python/ collectors/node/symbols/ collectors/node/tree/ collectors/node/holdups/",
    "collectors/node/python": f"{NODE} collectors/python/ collectors/node/symbols/",
    "collectors/node/course": f"{NODE} collectors/node/",
    "collectors/node/gpu": f"{NODE} collectors/node/",
    "collectors/node/holdups": "collectors/node/tree/thread_sight",
    "collectors/node/tree": f"{NODE} collectors/node/",
    "collectors/node/sampling": f"{NODE} collectors/node/tick_map collectors/node/symbols/",
    "collectors/node/symbols": f"{NODE} {ELF} zlib.h",
    "collectors/attach": f"{NODE} {ELF} collectors/node/ cpuid.h ucontext.h",
    "examples": "mpi.h stdio.h",
    "collectors/otf2": "os/file_descriptor system otf2/",
    "agg": "",
    "agg/matching": "agg/* agg/waits/ agg/blame/timeline",
    "agg/waits": "agg/* agg/matching/link",
    "agg/blame": "agg/*",
    "agg/budget": "agg/*",
    "agg/series": "agg/*",
    "agg/evidence": "agg/*",
    "agg/nodes": "",
    "agg/detectors": f"{DETECTORS} agg/detectors/mpi/steadiness agg/savings/mend agg/series/",
    **{
        f"agg/detectors/{subject}": DETECTORS
        for subject in ("causes", "hangs", "mpi", "python", "system", "threads", "trends")
    },
    "agg/tracking": "agg/detectors/diagnosis agg/detectors/equal_causes agg/detectors/thresholds agg/savings/",
    "agg/findings": "agg/* agg/evidence/ agg/series/ agg/tracking/ agg/savings/ agg/findings/",
    "agg/findings/examples": "agg/evidence/ agg/detectors/causes/ agg/savings/",
    "agg/savings": "agg/* agg/evidence/evidence",
    "agg/partition": "agg/* metis.h",
    "agg/results": f"{STAGES} agg/cluster/mail",
    "agg/cluster": f"{STAGES} agg/results/",
    "agg/runtime": "agg/ os/ wire/ system spdlog/ cereal/",
    "agg/runtime/checkpoints": "agg/ os/ system spdlog/ capnp/ xxhash.h",
    "agg/runtime/plugin": "mpi.h",
    "exporters": "",
    "exporters/text": "exporters/* fmt/",
    "exporters/json": "exporters/* exporters/text/ nlohmann/",
    "exporters/diff": "exporters/text/ exporters/json/ fmt/ nlohmann/",
    "exporters/prometheus": "exporters/* exporters/text/ prometheus/",
    "exporters/view": "fmt/",
    "exporters/http": "exporters/ os/background_work system fmt/ kj/ microhttpd.h",
    "exporters/otf2": "system otf2/",
    "exporters/perfetto": "exporters/text/",
    "daemon": "wire/link/address system",
    "daemon/launch": DAEMON,
    "daemon/storage": DAEMON,
    "daemon/storage/archives": f"{DAEMON} daemon/storage/*",
    "daemon/index": f"{DAEMON} daemon/storage/* SQLiteCpp/ sqlite3.h",
    "daemon/api": f"{DAEMON} daemon/index/ daemon/storage/ daemon/launch/",
    "daemon/hosting": f"{DAEMON} daemon/api/ daemon/index/ daemon/launch/ daemon/storage/ cereal/",
    "daemon/commands": f"{DAEMON} daemon/",
    "daemon/cli": f"{DAEMON} daemon/ CLI/ toml++/",
}
SYSTEM = re.compile(
    r"(sys|linux|netinet|arpa|net|asm)/"
    r"|(unistd|fcntl|poll|pwd|dlfcn|link|unwind|pthread|sched|netdb|cxxabi|malloc|elf|ifaddrs|stddef)\.h"
)
NO_LAYERS = ("build", "node_modules", "tests", "scripts", "include", "packaging", "dist")


def sources_in(folder):
    return [*(ROOT / folder).glob("*.[ch]pp"), *(ROOT / folder).glob("*.[ch]")]


def folders():
    tops = [top for top in ROOT.iterdir() if top.is_dir() and top.name[0] != "." and top.name not in NO_LAYERS]
    return sorted(str(folder.relative_to(ROOT)) for top in tops for folder in top.glob("**/") if sources_in(folder))


def includes(path):
    for name in re.findall(r'^#\s*include [<"](.+)[>"]', path.read_text(), re.MULTILINE):
        if "." in name:
            yield "system" if SYSTEM.match(name) else name


def fits(name, rule):
    return name.rpartition("/")[0] == rule[:-2] if rule.endswith("/*") else name.startswith(rule)


def test_every_folder_has_a_rule():
    assert folders() == sorted(ALLOWED)


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_includes_only_what_it_may(folder):
    rules = ["core/", f"{folder}/*", *ALLOWED[folder].split()]
    found = [(path.name, name) for path in sources_in(folder) for name in includes(path)]
    assert [(file, name) for file, name in found if not any(fits(name, rule) for rule in rules)] == []


@pytest.mark.parametrize("folder", ["agg", "daemon", "exporters", "wire"])
def test_a_large_folder_keeps_few_loose_files(folder):
    assert len(sources_in(folder)) <= 12


def test_the_executable_links_no_mpi_and_no_systemd():
    needed = re.findall(r"NEEDED +(\S+)", subprocess.check_output(["objdump", "-p", WAITLINE], text=True))
    assert "libc.so.6" in needed
    assert [name for name in needed if name.startswith(("libmpi", "libsystemd"))] == []


@pytest.mark.parametrize("library", ["agg", "blame", "detectors", "results"])
def test_the_analysis_reads_no_clock_and_has_no_thread_or_lock(library):
    symbols = subprocess.check_output(["nm", "-uC", ROOT / f"build/agg/libwaitline_{library}.a"], text=True)
    assert "operator new" in symbols
    assert re.findall(r"clock::now|clock_gettime|pthread_|std::thread|\bsocket\b|MPI_", symbols) == []


def test_the_probe_needs_only_the_c_library_and_exports_only_mpi():
    probe = subprocess.check_output([WAITLINE, "probe-path"], text=True).strip()
    needed = re.findall(r"NEEDED +(\S+)", subprocess.check_output(["objdump", "-p", probe], text=True))
    assert {name for name in needed if not name.startswith("ld-")} == {"libc.so.6"}
    exported = subprocess.check_output(
        ["nm", "-D", "--defined-only", "--format=just-symbols", probe], text=True
    ).split()
    assert "MPI_Send" in exported
    assert all(
        name.startswith(("MPI_", "PMPI_", "waitline_"))
        for name in set(exported) - {"dlsym", "dlclose", "ompt_start_tool", "__asan_default_options"}
    )


def test_no_run_path_has_the_current_folder():
    files = [WAITLINE, *(ROOT / "build/lib/waitline").glob("*.so"), *(ROOT / "build/python/waitline").glob("*.so")]
    for file in files:
        for path in re.findall(r"R(?:UN)?PATH +(.*)", subprocess.check_output(["objdump", "-p", file], text=True)):
            assert all(entry.startswith(("/", "$ORIGIN")) for entry in path.split(":")), file


def test_what_is_loaded_into_a_job_needs_only_the_c_library_and_exports_only_its_entries():
    assert_stands_alone([*(ROOT / "build/lib/waitline").glob("*.so"), *(ROOT / "build/python/waitline").glob("*.so")])
