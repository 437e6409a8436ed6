// Tells the libraries that are no user's code by their files' names.
#pragma once

#include <algorithm>
#include <string_view>

#include "core/text.hpp"

namespace waitline {

inline bool is_one_of(std::string_view file, std::initializer_list<std::string_view> libraries) {
  return std::ranges::any_of(libraries, [name = base_name(file)](auto library) { return name.starts_with(library); });
}

inline bool is_c_library(std::string_view file) { return is_one_of(file, {"libc.so", "libc-", "libpthread"}); }
inline bool is_openmp(std::string_view file) { return is_one_of(file, {"libgomp", "libomp.", "libomp-", "libiomp"}); }
inline bool is_gnu_openmp(std::string_view file) { return is_one_of(file, {"libgomp"}); }
inline bool is_mpi(std::string_view file) { return is_one_of(file, {"libmpi", "libopen-"}); }
inline bool is_mpi_itself(std::string_view file) { return is_one_of(file, {"libmpi.", "libmpi_", "libmpich"}); }
inline bool is_probe(std::string_view file) { return is_one_of(file, {"libwaitline"}); }

/// The runtimes, loaders and drivers of CUDA, HIP, Level Zero and OpenCL. Wheels put a hash before a copy's ".so".
inline bool is_gpu_library(std::string_view file) {
  return is_one_of(
      file, {"libcuda.", "libcudart", "libamdhip", "libhsa-runtime", "libhsakmt", "libze_", "libOpenCL", "libpocl",
             "libnvidia-opencl", "libamdocl", "libigdrcl", "libMesaOpenCL", "libRusticlOpenCL"});
}

inline bool is_system_header(std::string_view file) {
  return file.starts_with("/usr/include/") || file.find("/include/c++/") != std::string_view::npos;
}

/// Time in these is blamed on the function that called them.
inline bool is_runtime(std::string_view file) {
  return is_c_library(file) || is_openmp(file) || is_mpi(file) || is_probe(file) ||
         is_one_of(file, {"[", "ld-", "libm.so", "libm-", "libmvec", "libstdc++", "libc++", "libgcc", "libgfortran"});
}

}  // namespace waitline
