"""Simulated GPUs, behind stand-ins for NVIDIA's driver, NVML and NCCL."""

import shutil
import struct

from rig import program

HEADER, CONTEXT, MOST_CONTEXTS = struct.Struct("4i"), struct.Struct("4i48x"), 32


def stand_in(name, *flags):
    return program(f"programs/gpu/{name}.c", "-shared", "-fPIC", "-O2", "-s", *flags)


class Gpus:
    """Whatever runs in the rig's folder with `environment` has them. See tests/programs/gpu/board.h."""

    def __init__(self, rig, count=2, instances=0, hangs=False):
        self.file, self.environment = rig.folder / "gpus", {"LD_LIBRARY_PATH": str(rig.folder)}
        self.driver = stand_in("driver", "-Wl,-soname,libcuda.so.1")
        self.file.write_bytes(HEADER.pack(count, instances, hangs, 0) + bytes(MOST_CONTEXTS * CONTEXT.size))
        for library, name in (
            (self.driver, "cuda.so.1"),
            (stand_in("nvml"), "nvidia-ml.so.1"),
            (stand_in("nccl"), "nccl.so.2"),
        ):
            shutil.copy(library, rig.folder / f"lib{name}")

    def occupy(self, device, process, percent, megabytes):
        """Has a process seem to use one steadily."""
        with self.file.open("r+b") as file:
            *settings, count = HEADER.unpack(file.read(HEADER.size))
            file.seek(HEADER.size + count * CONTEXT.size)
            file.write(CONTEXT.pack(process, device, percent, megabytes))
            file.seek(0)
            file.write(HEADER.pack(*settings, count + 1))
