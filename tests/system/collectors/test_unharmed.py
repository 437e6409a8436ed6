"""A program ends the same alone, under a dormant probe and watched. These are the ways to break the probe's rules."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from modes import MODES, PROBE, start_in_mode
from rig import LIBRARIES, ROOT, program

SOURCES = ROOT / "tests/programs/loading"
PORTABLE = ROOT / "build/dist"
OTHER_C_LIBRARIES = ["2.28", "2.34", "2.39"]


class Builder:
    """Builds programs in the rig's folder, for the system's C library or for one of conda-forge's."""

    def __init__(self, rig, glibc):
        self.rig, self.probe, self.compiler = rig, PROBE, "gcc"
        self.flags = ["-Wl,--no-as-needed,--disable-new-dtags", f"-Wl,-rpath-link,.,-rpath,{rig.folder}"]
        self.mpi = [*subprocess.check_output(["pkg-config", "--cflags", "mpich"], text=True).split(), "-lmpich"]
        self.loader = []
        if glibc != "system":
            (libraries,) = (ROOT / "build/glibc" / glibc).glob("*/sysroot/lib64")
            (self.probe,) = PORTABLE.glob("waitline-*/lib/waitline/libwaitline-probe.so")
            (self.compiler,) = PORTABLE.glob("tools/bin/*-conda-linux-gnu-gcc")
            mpich = LIBRARIES / "mpich5"
            self.mpi = [f"-I{mpich}/include", f"-L{mpich}/lib", "-lmpi"]
            self.flags += [f"-Wl,-rpath,{folder}" for folder in (libraries, PORTABLE / "tools/lib", mpich / "lib")]
            self.loader = [f"-Wl,--dynamic-linker={next(libraries.glob('ld-linux-*'))}"]

    def program(self, name, source, *flags):
        command = [self.compiler, "-O2", "-pthread", *self.flags, SOURCES / source, "-o", name, *flags, "-ldl"]
        subprocess.run(command + ([] if "-shared" in flags else self.loader), cwd=self.rig.folder, check=True)
        return f"./{name}"

    def library(self, name, source, *flags):
        return self.program(name, source, "-shared", "-fPIC", f"-Wl,-soname,{name}", *flags)

    def host(self, with_mpi=False):
        return self.program("host", "host.c", *(["-DWITH_MPI", *self.mpi] if with_mpi else []))

    def stand_in_user(self, edition, *flags):
        library = self.library(f"libstand{edition}.so", "stand_ins.c", f"-DEDITION={edition}", *flags)
        return self.library(f"user{edition}.so", "stand_ins.c", "-DUSER", library)

    def assert_prints(self, expected, *command, before_each=lambda: None):
        for mode in MODES:
            before_each()
            job = start_in_mode(self.rig, mode, command, probe=self.probe).finish(seconds=60)
            assert job.out.split() == expected.split(), mode


@pytest.fixture(params=["system", *(pytest.param(version, marks=pytest.mark.slow) for version in OTHER_C_LIBRARIES)])
def build(request, rig):
    return Builder(rig, request.param)


@pytest.fixture(params=[False, True], ids=["serial", "mpi"])
def host(request, build):
    return build.host(with_mpi=request.param)


def test_each_plug_in_keeps_its_own_openmp_runtime(build, host):
    runtime = subprocess.check_output([build.compiler, "-print-file-name=libgomp.so"], text=True).strip()
    (build.rig.folder / "libvomp.so.1").write_bytes(Path(runtime).read_bytes().replace(b"libgomp.so", b"libvomp.so"))
    usual = build.library("usual.so", "threaded.c", "-fopenmp")
    build.program("vendor.o", "threaded.c", "-c", "-fPIC", "-fopenmp", "-w")
    vendor = build.library("vendor.so", build.rig.folder / "vendor.o", "./libvomp.so.1")
    steps = [f"load:{usual}", "0:count_iterations", f"load:{vendor}", "1:count_iterations", "0:count_iterations"]
    build.assert_prints("600 600 600", host, *steps)


@pytest.mark.parametrize("binding", ["load", "lazy"])
def test_serial_stand_ins_for_locks_stay_in_use(build, host, binding):
    threaded = build.library("threaded.so", "threaded.c", "-fopenmp")
    steps = [f"{binding}:{threaded}", f"{binding}:{build.stand_in_user(1)}", "1:lock_twice", "0:nest_locks"]
    build.assert_prints("2 3", host, *steps)


def test_a_rebuilt_plug_in_runs_its_new_code_wherever_its_runtime_lies(build, host):
    steps = []
    for edition, binding in enumerate(["load", "global", "lazy"]):
        build.library(f"{edition}.so", "threaded.c", "-fopenmp", f"-DEDITION={edition}")
        steps += [f"install:next{edition}", f"{binding}:./plugin.so", "0:edition", "unload", "shift"]

    def prepare():
        for edition in range(3):
            shutil.copy(build.rig.folder / f"{edition}.so", build.rig.folder / f"next{edition}")

    build.assert_prints("0 gone 1 gone 2 gone", host, *steps, before_each=prepare)


def test_constructors_run_in_their_order(build):
    upper = build.library("upper.so", "constructors.c", build.library("lower.so", "constructors.c", "-DLOWER"))
    build.assert_prints("in order 600 3", build.program("main", "threaded.c", "-fopenmp", "-DWITH_MAIN", upper))


@pytest.mark.parametrize("name", ["omp_set_lock", "MPI_Init"])
def test_a_child_can_load_a_library_whatever_another_thread_looked_up(build, name):
    library = build.library("libown.so", "stand_ins.c", "-DPROFILING")
    build.assert_prints("0", build.program("main", "forking.c"), library, name)


def test_a_program_without_mpi_finds_none(build):
    build.assert_prints("0 222", build.program("main", "lookups.c", "-DWITH_MAIN"))


def test_a_plug_in_finds_the_mpi_beside_it_and_the_host_does_not(build):
    plug_in = build.library("looks.so", "lookups.c", build.library("libown.so", "stand_ins.c", "-DPROFILING"))
    build.assert_prints("112", build.host(), f"load:{plug_in}", "0:look_up")


@pytest.mark.parametrize("binding", ["load", "lazy"])
@pytest.mark.parametrize("kind", [(), ("-DPROFILING",)], ids=["serial", "other_mpi"])
@pytest.mark.parametrize("first", ["0", "1"])
def test_two_plug_ins_each_reach_their_own_mpi(build, binding, kind, first):
    loads = [f"{binding}:{build.library('real.so', 'parallel.c', *build.mpi)}"]
    loads += [f"{binding}:{build.stand_in_user(1, *kind)}"]
    starts = ["0:start", "1:start"] if first == "0" else ["1:start", "0:start"]
    steps = [*loads, *starts, "0:send_to_self", "1:meet", "1:meet_by_tail_call", "0:finish"]
    build.assert_prints(f"{'0 12' if first == '0' else '12 0'} 7 22 21 0", build.host(), *steps)
    report = build.rig.report()
    assert report["traffic"]["messages"] == (0 if kind and first == "1" else 1)
    note = "a second MPI library" if first == "0" else "its MPI library is not"
    assert any(note in text for text in report["notes"]) == bool(kind)


def test_an_mpi_library_can_be_unloaded_and_replaced(build):
    steps = []
    for edition in (1, 2):
        steps += [f"load:{build.stand_in_user(edition, '-DPROFILING')}", "0:start", "0:meet", "unload"]
    build.assert_prints("12 22 gone 13 23 gone", build.host(), *steps)


@pytest.mark.parametrize("binding", ["load", "lazy"])
def test_a_plug_ins_own_profiling_tool_sees_its_calls(build, binding):
    plug_in = build.library("tool.so", "parallel.c", "-DTOOL", *build.mpi)
    steps = [f"{binding}:{plug_in}", "0:start", "0:send_to_self", "0:send_to_self", "0:count_sends", "0:finish"]
    build.assert_prints("0 7 7 2 0", build.host(), *steps)
    assert build.rig.report()["traffic"]["messages"] == 2


def imports_in(job):
    rows = [line.split()[1:] for line in job.out.splitlines() if line.startswith("import ")]
    return {(file, name): (target, offset) for file, name, target, offset in rows if "libwaitline" not in file}


def test_a_dormant_probe_leaves_every_import_table_as_it_was(build, host):
    plug_ins = [build.library("threaded.so", "threaded.c", "-fopenmp"), build.library("imports.so", "imports.c")]
    steps = [*(f"load:{file}" for file in plug_ins), "0:count_iterations", "0:nest_locks", "1:print_imports"]
    exports = subprocess.check_output(["nm", "-D", "--defined-only", build.probe], text=True).splitlines()
    entries = {name: (str(build.probe), str(int(offset, 16))) for offset, _, name in map(str.split, exports)}

    def changes(mode):
        job = start_in_mode(build.rig, mode, [host, *steps], {"LD_BIND_NOW": "1"}, build.probe).finish()
        # The loader itself binds the names that the probe exports.
        return {key: found for key, found in imports_in(job).items() if found != entries.get(key[1])}

    alone = changes("alone")
    assert ("[./threaded.so]", "GOMP_parallel") in alone
    for mode in ("dormant", "off"):
        assert changes(mode).items() - alone.items() == set(), mode
    if any(name == "MPI_Barrier" for _, name in alone):
        assert "GOMP_parallel" in {name for (_, name), _ in changes("watched").items() - alone.items()}


def test_a_program_with_address_sanitizer_starts_behind_the_plain_preload(rig):
    binary = program("programs/loading/threaded.c", "-fopenmp", "-DWITH_MAIN", "-fsanitize=address", "-Wl,--as-needed")
    for mode in MODES:
        assert start_in_mode(rig, mode, [binary], {"ASAN_OPTIONS": "detect_leaks=0"}).finish().out == "600 3\n"


def test_of_two_preloaded_probes_one_watches(rig):
    build = Builder(rig, "system")
    other = shutil.copy(PROBE, rig.folder / "libwaitline-probe.so")
    plug_in = build.library("real.so", "parallel.c", *build.mpi)
    command = [build.host(with_mpi=True), f"load:{plug_in}", "0:send_to_self"]
    _, report = rig.watch(command, environment={"LD_PRELOAD": os.fspath(other)})
    assert (report["traffic"]["messages"], report["notes"]) == (1, [])
