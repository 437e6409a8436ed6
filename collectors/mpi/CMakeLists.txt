# The probe is loaded into other people's processes, so it needs the C library and nothing else.
function(add_probe_library target name)
  add_library(${target} MODULE ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # Building a record from vector loads of fields that were just stored one by one stalls the processor.
  target_compile_options(${target} PRIVATE -O2 -fno-tree-slp-vectorize -fno-exceptions -fno-rtti -fno-threadsafe-statics
                                           -fvisibility=hidden -fasynchronous-unwind-tables -fno-plt -fno-sanitize=all)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(${target} PRIVATE -mprfchw)
  endif()
  target_link_options(${target} PRIVATE -static-libgcc -static-libstdc++ -fno-sanitize=all LINKER:-z,defs
                      LINKER:-z,nodelete LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  # Wrappers inline all that they can see.
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF OUTPUT_NAME ${name} 
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WAITLINE_PRIVATE_LIBDIR})
  install(TARGETS ${target} LIBRARY DESTINATION ${WAITLINE_PRIVATE_LIBDIR})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS front/*.cpp ../openmp/*.cpp)
add_probe_library(waitline_probe waitline-probe job_identity.cpp ${sources})
# It counts its own symbols by the older table.
target_link_options(waitline_probe PRIVATE LINKER:--hash-style=both)

# Each back end takes only the header of its MPI.
foreach(family ${WAITLINE_MPI_FAMILIES})
  string(TOLOWER ${family} name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ../probe/*.cpp)
  add_probe_library(waitline_${name} waitline-${name} ${sources})
  target_include_directories(waitline_${name} SYSTEM PRIVATE ${${family}_INCLUDE_DIRS})
  target_compile_definitions(waitline_${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  add_dependencies(waitline_probe waitline_${name})
endforeach()
