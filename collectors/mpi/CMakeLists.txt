# The probe is loaded into other people's processes, so it needs the C library and nothing else.
add_library(waitline_probe SHARED call_paths.cpp communicators.cpp job_identity.cpp library.cpp process.cpp
                                  regions.cpp requests.cpp wrappers.cpp)
# Building a record from vector loads of fields that were just stored one by one stalls the processor.
target_compile_options(waitline_probe PRIVATE -fno-tree-slp-vectorize)
target_include_directories(waitline_probe PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(waitline_probe SYSTEM PRIVATE ${OPENMPI_INCLUDE_DIRS})
target_compile_definitions(waitline_probe PRIVATE OMPI_SKIP_MPICXX)
target_compile_options(waitline_probe PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden
                                              -fasynchronous-unwind-tables -fno-plt -fno-sanitize=all)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(waitline_probe PRIVATE -mprfchw)
endif()
target_link_options(waitline_probe PRIVATE -static-libgcc -static-libstdc++ -fno-sanitize=all LINKER:-z,defs
                    LINKER:-z,nodelete LINKER:--as-needed
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(waitline_probe PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(waitline_probe PROPERTIES OUTPUT_NAME waitline-probe
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WAITLINE_PRIVATE_LIBDIR})
install(TARGETS waitline_probe LIBRARY DESTINATION ${WAITLINE_PRIVATE_LIBDIR})
