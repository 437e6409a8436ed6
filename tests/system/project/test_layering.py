"""Which folder may include what. docs/architecture.md gives the reasons."""

import re
import subprocess

import pytest

from rig import ROOT, WAITLINE

# A header that is neither the project's nor C++'s own is listed by its beginning. "system" stands for the C library's.
ALLOWED = {
    "core": ["core/"],
    "wire": ["core/", "wire/", "system", "capnp/", "zmq", "spdlog/"],
    "agg": ["core/", "agg/"],
    "agg/blame": ["core/", "agg/ledger", "agg/history", "agg/blame/"],
    "agg/findings": ["core/", "agg/ledger", "agg/site_table", "agg/findings/"],
    "agg/partition": ["core/", "agg/ledger", "agg/partition/", "metis.h"],
    "agg/ranks": ["core/", "agg/", "wire/", "system", "spdlog/", "cereal/", "xxhash.h", "mpi.h"],
    "collectors/mpi": ["core/", "collectors/mpi/", "wire/ring", "wire/file_descriptor", "system", "mpi.h"],
    "collectors/mpi/front": ["collectors/mpi/", "wire/ring", "system"],
    "collectors/attach": [
        "core/",
        "collectors/attach/",
        "collectors/node/",
        "wire/",
        "system",
        "elfutils/",
        "gelf.h",
        "elf.h",
        "cpuid.h",
        "ucontext.h",
    ],
    "collectors/node": [
        "core/",
        "collectors/node/",
        "wire/",
        "system",
        "elfutils/",
        "dwarf.h",
        "zlib.h",
        "gelf.h",
        "spdlog/",
        "fmt/",
    ],
    "collectors/otf2": ["core/", "collectors/otf2/", "wire/file_descriptor", "system", "otf2/"],
    "collectors/node/kernel": ["core/", "collectors/node/", "wire/", "system"],
    "collectors/jupyter": [
        "core/",
        "collectors/jupyter/",
        "wire/ring",
        "wire/ticks",
        "wire/file_descriptor",
        "system",
        "Python.h",
    ],
    "exporters/otf2": ["core/", "exporters/otf2/", "otf2/", "system"],
    "exporters": ["core/", "exporters/", "fmt/", "nlohmann/", "prometheus/", "civetweb.h", "microhttpd.h", "system"],
}
SYSTEM = re.compile(
    r"(sys|linux|netinet|asm)/|(unistd|fcntl|poll|pwd|dlfcn|link|unwind|pthread|sched|netdb|cxxabi|malloc|elf|ifaddrs)\.h"
)


def includes(path):
    for name in re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE):
        if "." in name:
            yield "system" if SYSTEM.match(name) else name


@pytest.mark.parametrize("layer", ALLOWED)
def test_a_layer_includes_only_what_it_may(layer):
    found = [(path.name, name) for path in (ROOT / layer).glob("*.?pp") for name in includes(path)]
    assert found
    assert [(file, name) for file, name in found if not name.startswith(tuple(ALLOWED[layer]))] == []
    assert layer != "agg" or not any(name.startswith("agg/ranks/") for _, name in found)


def test_the_analysis_reads_no_clock_and_starts_no_thread():
    symbols = subprocess.check_output(["nm", "-uC", ROOT / "build/agg/libwaitline_agg.a"], text=True)
    assert "operator new" in symbols
    assert re.findall(r"clock::now|clock_gettime|pthread_create|std::thread|\bsocket\b|MPI_", symbols) == []


def test_the_probe_needs_only_the_c_library_and_exports_only_mpi():
    probe = subprocess.check_output([WAITLINE, "probe-path"], text=True).strip()
    needed = re.findall(r"NEEDED +(\S+)", subprocess.check_output(["objdump", "-p", probe], text=True))
    assert {name for name in needed if not name.startswith("ld-")} == {"libc.so.6"}
    exported = subprocess.check_output(
        ["nm", "-D", "--defined-only", "--format=just-symbols", probe], text=True
    ).split()
    assert "MPI_Send" in exported
    assert all(name.startswith(("MPI_", "PMPI_", "waitline_")) for name in set(exported) - {"dlsym", "dlclose"})


def test_no_run_path_has_the_current_folder():
    files = [WAITLINE, *(ROOT / "build/lib/waitline").glob("*.so"), *(ROOT / "build/python/waitline").glob("*.so")]
    for file in files:
        for path in re.findall(r"R(?:UN)?PATH +(.*)", subprocess.check_output(["objdump", "-p", file], text=True)):
            assert all(entry.startswith(("/", "$ORIGIN")) for entry in path.split(":")), file
