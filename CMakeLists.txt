cmake_minimum_required(VERSION 3.25)
project(Waitline VERSION 0.1.0 LANGUAGES C CXX)

option(WAITLINE_TESTS "Build the tests and benchmarks" OFF)
option(WAITLINE_PYTHON "Build the Python package's extension" OFF)
option(WAITLINE_WERROR "Treat warnings as errors" OFF)
set(WAITLINE_PORTABLE_PREFIX "" CACHE PATH "The static libraries that scripts/dist has gathered")
set(WAITLINE_SANITIZE "" CACHE STRING "Sanitizers for all but the probe, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Otherwise CMake pads a run path with empty entries, which stand for the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Each layer is compiled and linted as one file: most of the time goes into reading the same headers.
option(CMAKE_UNITY_BUILD "Turn it off for quicker rebuilds after a small change" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The executable finds the probe here, relative to the folder above its own, in the build tree and once installed.
set(WAITLINE_PRIVATE_LIBDIR lib/waitline)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${WAITLINE_WERROR}>:-Werror>)
# GCC 12 warns falsely about std::string and std::optional once it optimises.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
if(WAITLINE_TESTS)
  # GCC spends a tenth of its time on a whole layer in collecting garbage. With a gigabyte, it seldom has to.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1000000>)
endif()
# For the layers that every event passes. Vector loads of fields that were just stored one by one stall the processor.
set(WAITLINE_HOT_OPTIONS $<$<CONFIG:Release>:-O3> -fno-tree-slp-vectorize)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # A layer in one file uses up GCC's usual allowance for inlining.
  list(APPEND WAITLINE_HOT_OPTIONS --param=inline-unit-growth=150 --param=max-inline-insns-auto=90)
endif()
# For those that mostly wire others together, and would take long to optimise fully.
set(WAITLINE_COLD_OPTIONS $<$<CONFIG:Release>:-O1>)
if(WAITLINE_SANITIZE)
  add_compile_options(-fsanitize=${WAITLINE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # The same checks, in less code to compile.
  add_compile_options("$<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0;-fsanitize-undefined-trap-on-error>")
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${WAITLINE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
if(WAITLINE_PORTABLE_PREFIX)
  include(cmake/portable_libraries.cmake)
else()
  include(cmake/libraries.cmake)
endif()

pkg_check_modules(OPENMPI ompi-c)
pkg_check_modules(MPICH mpich)
foreach(family OPENMPI MPICH)
  if(${family}_FOUND)
    list(APPEND WAITLINE_MPI_FAMILIES ${family})
  else()
    message(WARNING "${family} was not found, so programs that use it will run unwatched")
  endif()
endforeach()

# A library of all sources in these folders, without their subfolders.
function(add_layer target)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${target} STATIC ${sources})
endfunction()

foreach(layer core os wire agg collectors/attach collectors/mpi collectors/node collectors/otf2 exporters daemon systemd)
  add_subdirectory(${layer})
endforeach()

if(WAITLINE_PYTHON)
  add_subdirectory(collectors/jupyter)
endif()
if(WAITLINE_TESTS)
  add_subdirectory(tests)
endif()

install(FILES README.md LICENSE DESTINATION share/doc/waitline)
install(DIRECTORY docs examples DESTINATION share/doc/waitline USE_SOURCE_PERMISSIONS)
install(FILES include/waitline.h DESTINATION include)
install(FILES packaging/modulefile DESTINATION share/modulefiles RENAME waitline)
