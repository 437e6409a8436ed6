"""Fetches and builds other people's test suites in build/suites, and lists their tests."""

import dataclasses
import functools
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from rig import ENVIRONMENT, LIBRARIES, ROOT, mpirun

HOME = ROOT / "build/suites"
# MPICH's ranks spin, so more than these take minutes on a small machine.
MOST_RANKS = 4
SAMPLE = 300


@dataclasses.dataclass
class Case:
    name: str
    command: list
    build: list = ()
    environment: dict = dataclasses.field(default_factory=dict)
    seconds: int = 10  # alone; a slower one is left out
    # It has passed if its status is 0. What this finds in its output must be the same too.
    verdicts: str = "(?!)"


def shell(*command, folder=HOME, check=True):
    done = subprocess.run(list(map(str, command)), cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr[-2000:]
    return done.stdout


def sample(cases):
    return random.Random(1).sample(cases, min(len(cases), SAMPLE))


def once(make):
    """Makes a folder of the function's name, and keeps it for the next run."""

    @functools.wraps(make)
    def made(*arguments):
        folder = HOME / "-".join([make.__name__, *arguments])
        if not (folder / "made").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder, *arguments)
            (folder / "made").touch()
        return folder

    return made


def unpack_from_package(folder, package, archive, *members):
    shell("apt-get", "download", package, folder=folder)
    shell("dpkg-deb", "--extract", next(folder.glob("*.deb")), "package", folder=folder)
    shell("tar", "-xf", next(folder.rglob(archive)), "--strip-components=1", "--wildcards", *members, folder=folder)


@once
def gcc(folder):
    major = shell("gcc", "-dumpversion").strip()
    unpack_from_package(folder, f"gcc-{major}-source", "gcc-*.tar.xz", "*/libgomp/testsuite")


def libgomp(compiler, *patterns):
    cases = []
    for file in sorted(file for pattern in patterns for file in (gcc() / "libgomp/testsuite").glob(pattern)):
        text = file.read_text(errors="replace")
        if re.search(r"dg-do (compile|link)|dg-shouldfail", text):
            continue
        flags = shlex.split(" ".join(re.findall(r'dg-(?:additional-)?options "([^"]*)" *}', text)))
        sources = [file, *(file.with_name(name) for name in re.findall(r'dg-additional-sources "?([\w.-]+)', text))]
        variables = dict(re.findall(r'dg-set-target-env-var (\w+) "([^"]*)"', text))
        build = [compiler, "-O2", "-w", "-fopenmp", *flags, *sources, "-o", "test", "-lm"]
        cases.append(Case(file.name, ["./test"], build, {"OMP_NUM_THREADS": "4"} | variables))
    return sample(cases)


@once
def mpich(folder):
    lists = [f"-oDir::Etc::sourcelist={folder}/list", "-oDir::Etc::sourceparts=/dev/null"]
    apt = ["apt-get", *lists, f"-oDir::State::lists={folder}/lists", f"-oDir::Cache={folder}"]
    (folder / "lists/partial").mkdir(parents=True)
    targets = shell("apt-get", "indextargets", "--format", "deb-src $(REPO_URI) $(CODENAME) main", "Label: Debian")
    (folder / "list").write_text("".join(sorted(set(targets.splitlines(keepends=True)))))
    shell(*apt, "update")
    shell(*apt, "source", "--download-only", "mpich", folder=folder)
    shell("tar", "-xf", *folder.glob("*.orig.*"), "--strip-components=1", "--wildcards", "*/test/mpi", folder=folder)
    compilers = ["CC=mpicc.mpich", "F77=mpif77.mpich", "FC=mpif90.mpich"]
    options = [*compilers, *(f"MPI{one}" for one in compilers), "MPIEXEC=mpiexec.mpich", "--disable-cxx"]
    tests = folder / "test/mpi"
    shell("./configure", "--enable-fortran", "--enable-threads=multiple", *options, folder=tests)
    for part in ("dtpools", "util"):
        shell("make", "-C", part, folder=tests)
    # Outside MPICH's own tree, the suite leaves out the helpers of its Fortran 2008 tests.
    shell("mpif90.mpich", "-c", "mtest_f08.f90", folder=tests / "util")


def mpich_tests(*parts):
    cases = {}
    for folder in (folder for part in parts for folder in sorted((mpich() / "test/mpi").glob(part))):
        listed = "".join(file.read_text() for file in (folder / "testlist", folder / "testlist.dtp") if file.exists())
        for name, ranks, rest in re.findall(r"^(\w+) (\d+)(.*)", listed, re.MULTILINE):
            command = mpirun(min(int(ranks), MOST_RANKS), folder / name, *re.findall(r"arg=(\S+)", rest), mpi="mpich")
            helpers = ["LIBS=../../util/mtest_f08.o"] if folder.parent.name == "f08" else []
            case = Case(f"{folder.parent.name}/{folder.name}/{name}", command, ["make", "-C", folder, name, *helpers])
            cases.setdefault(case.name, dataclasses.replace(case, verdicts=r"No Errors|Found \d+ errors"))
    return sample(list(cases.values()))


UNITTEST_VERDICTS = r"(?m)^(?:Ran \d+ tests?|OK.*|FAILED.*|(?:FAIL|ERROR): .*)"


@once
def mpi4py(folder, version):
    shell(sys.executable, "-mpip", "download", "--no-deps", "--no-binary=mpi4py", f"mpi4py=={version}", folder=folder)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder)


def mpi4py_tests(mpi):
    python = "/usr/bin/python3" if mpi == "openmpi" else LIBRARIES / mpi / "bin/python"
    version = shell(python, "-c", "import mpi4py; print(mpi4py.__version__)", folder=ROOT).strip()
    # Ranks that print at once would mix their verdicts within a line.
    apart = ["sh", "-c", 'exec "$@" >rank.$$.log 2>&1', "sh"]
    return [
        Case(file.name, mpirun(2, *apart, python, file, mpi=mpi), seconds=30, verdicts=UNITTEST_VERDICTS)
        for file in sorted(mpi4py(version).glob("*/test/test_*.py"))
    ]


def cpython_tests():
    modules = ["ctypes", "threading", "signal", "subprocess", "multiprocessing_fork", "multiprocessing_spawn"]
    return [
        Case(name, ["/usr/bin/python3", "-m", "test", "-v", f"test_{name}"], seconds=600, verdicts=UNITTEST_VERDICTS)
        for name in modules
    ]


@once
def glibc(folder):
    parts = ["*/dlfcn", "*/elf", "*/support", "*/test-skeleton.c", "*/include", "*/sysdeps/generic/tst-*"]
    unpack_from_package(folder, "glibc-source", "glibc-*.tar.xz", *parts)
    # Its private headers would hide the installed ones, so only these few are in reach.
    outside = (folder / "sysdeps/generic").rename(folder / "outside")
    for header in ("array_length.h", "libc-diag.h", "libc-pointer-arith.h", "intprops.h", "scratch_buffer.h"):
        shutil.copy(folder / "include" / header, outside)
    for header in ("elf/elf.h", "elf/link.h", "dlfcn/dlfcn.h"):
        (folder / header).unlink()
    for header in ("config.h", "sysdep.h"):
        (outside / header).touch()
    (outside / "prelude.h").write_text(
        "#include <linux/limits.h>\n"
        '#define attribute_hidden __attribute__((visibility("hidden")))\n#define libc_hidden_proto(name)\n'
    )
    support = [
        file for file in (folder / "support").glob("*.c") if not re.search(r"^tst-|container|^test-r", file.name)
    ]
    flags = ["-w", "-fPIC", "-D_GNU_SOURCE", "-DTIMEOUTFACTOR=1", "-I.", "-I..", "-I../outside", "-includeprelude.h"]
    flags += [
        f'-D{name}="{folder}"' for name in re.findall(r"-D(\w+_PATH)=", (folder / "support/Makefile").read_text())
    ]
    shell("gcc", "-c", *flags, *support, folder=folder / "support", check=False)
    shell("ar", "rcs", "libsupport.a", *(folder / "support").glob("*.o"), folder=folder)
    (folder / "Makeconfig").write_text(
        "build-shared = yes\nrun-built-tests = yes\nhave-thread-library = yes\nobjpfx = $(CURDIR)/built/\n"
        "LDFLAGS-rdynamic = -rdynamic\nLDFLAGS-Bsymbolic = -Wl,-Bsymbolic\n"
    )
    shutil.copy(Path(__file__).with_name("glibc.mk"), folder / "Rules")
    for part in (folder / "dlfcn", folder / "elf"):
        (part / "built").mkdir()
        (part / "libof-iterator.mk").touch()
        names = shell("make", "-s", "list", folder=part).split()
        outputs = [part / f"built/{name}.out" for name in names if uses_loader(part / f"{name}.c")]
        shell("make", "-rk", f"-j{os.cpu_count()}", "modules", *outputs, folder=part, check=False)


def uses_loader(source):
    return source.exists() and re.search(r"dl(m?open|v?sym|close)", source.read_text(errors="replace"))


def glibc_tests():
    cases = []
    for output in sorted(glibc().glob("*/built/*.out")):
        # A test's own preload comes behind the probe.
        line = output.read_text().replace("LD_PRELOAD=", 'LD_PRELOAD="$LD_PRELOAD":')
        cases.append(Case(output.stem, ["sh", "-c", f"LD_LIBRARY_PATH={output.parent} exec env {line}"]))
    return cases
