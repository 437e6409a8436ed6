"""Spack's recipe. In a checkout, `spack dev-build waitline@develop` builds it."""

from spack.package import depends_on, license, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Waitline(CMakePackage):
    """Shows who waits in an MPI job, and which code is to blame, while it runs."""

    has_code = False
    license("MIT")
    version("develop")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("capnproto@0.9:")
    depends_on("cereal")
    depends_on("cli11@2.1:")
    depends_on("cppzmq")
    depends_on("elfutils")
    depends_on("fmt@9:")
    depends_on("libmicrohttpd@0.9.73:")
    depends_on("libzmq+libsodium")
    depends_on("metis~int64")
    depends_on("mpi")
    depends_on("nlohmann-json")
    depends_on("otf2@3:")
    depends_on("prometheus-cpp")
    depends_on("spdlog")
    depends_on("sqlitecpp")
    depends_on("tomlplusplus")
    depends_on("xxhash")
    depends_on("zlib-api")
