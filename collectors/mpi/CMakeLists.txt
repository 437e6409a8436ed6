# The probe is loaded into other people's processes, so it needs the C library and nothing else.
function(compile_for_probe target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # Building a record from vector loads of fields that were just stored one by one stalls the processor.
  target_compile_options(${target} PRIVATE -O2 -fno-tree-slp-vectorize -fno-exceptions -fno-rtti -fno-threadsafe-statics
                                           -fvisibility=hidden -fasynchronous-unwind-tables -fno-plt -fno-sanitize=all)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(${target} PRIVATE -mprfchw)
  endif()
  # Wrappers inline all that they can see.
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF POSITION_INDEPENDENT_CODE ON)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS front/*.cpp ../loader/*.cpp ../openmp/*.cpp ../probe/*.cpp)
add_library(waitline_probe MODULE job_identity.cpp ${sources})
compile_for_probe(waitline_probe)
# It edits its own table of symbols, which must share no page with its code.
target_link_options(waitline_probe PRIVATE -static-libgcc -static-libstdc++ -fno-sanitize=all LINKER:-z,defs
                    LINKER:-z,nodelete LINKER:-z,separate-code LINKER:--as-needed
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(waitline_probe PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(waitline_probe PROPERTIES OUTPUT_NAME waitline-probe
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WAITLINE_PRIVATE_LIBDIR})
install(TARGETS waitline_probe LIBRARY DESTINATION ${WAITLINE_PRIVATE_LIBDIR})

# Each back end takes only the header of its MPI. All are in the one library, since the probe may open no other.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX job_identity)
foreach(family ${WAITLINE_MPI_FAMILIES})
  string(TOLOWER ${family} name)
  add_library(waitline_${name} OBJECT ${sources})
  compile_for_probe(waitline_${name})
  target_include_directories(waitline_${name} SYSTEM PRIVATE ${${family}_INCLUDE_DIRS})
  target_compile_definitions(waitline_${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX WAITLINE_MPI_FAMILY=${name})
  target_link_libraries(waitline_probe PRIVATE waitline_${name})
endforeach()
