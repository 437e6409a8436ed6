find_package(Catch2 2 REQUIRED)

find_library(CATCH_MAIN Catch2WithMain REQUIRED)

add_library(simulation STATIC EXCLUDE_FROM_ALL support/cluster.cpp support/observed_job.cpp support/planted_job.cpp support/simulated_job.cpp)
target_link_libraries(simulation PUBLIC waitline_runtime)
target_compile_options(simulation PRIVATE ${WAITLINE_COLD_OPTIONS})

set(support support/random_job.cpp support/timeline.cpp fuzz/frames.cpp fuzz/index.cpp fuzz/records.cpp fuzz/reports.cpp fuzz/rings.cpp fuzz/stacks.cpp)
set(layers simulation waitline_commands ${OTF2})
file(GLOB_RECURSE cases CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests EXCLUDE_FROM_ALL ${support} support/reference.cpp ${cases})
target_link_libraries(unit_tests PRIVATE ${CATCH_MAIN} ${layers})
target_compile_definitions(unit_tests PRIVATE WAITLINE_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs")

# On its own, so that ThreadSanitizer's build is small.
add_executable(ring_tests EXCLUDE_FROM_ALL unit/wire/ring/ring_test.cpp ${PROJECT_SOURCE_DIR}/wire/ring/reader.cpp)
target_link_libraries(ring_tests PRIVATE ${CATCH_MAIN} waitline_core Threads::Threads)

# Optimising the tests' own code takes longer than running it.
target_compile_options(unit_tests PRIVATE -O0)

add_executable(load_generator bench/load_generator.cpp)
target_link_libraries(load_generator PRIVATE waitline_agg waitline_wire CLI11::CLI11)
add_executable(diagnoses EXCLUDE_FROM_ALL bench/diagnoses.cpp)
target_link_libraries(diagnoses PRIVATE simulation)
add_executable(judging EXCLUDE_FROM_ALL bench/judging.cpp)
target_link_libraries(judging PRIVATE waitline_agg)
add_executable(write_archive bench/write_archive.cpp)
target_link_libraries(write_archive PRIVATE ${OTF2})
add_executable(read_archive bench/read_archive.cpp)
target_link_libraries(read_archive PRIVATE ${OTF2})

if(WAITLINE_SANITIZE MATCHES fuzzer)
  add_executable(fuzz fuzz/main.cpp fuzz/chunk_pool.cpp ${support})
  find_library(OTF2_STATIC libopen-trace-format2.a REQUIRED)
  target_link_options(fuzz PRIVATE LINKER:--wrap=malloc,--wrap=free LINKER:--whole-archive,${OTF2_STATIC},--no-whole-archive)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
                  OUTPUT_VARIABLE fuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_link_libraries(fuzz PRIVATE ${layers} ${fuzzer})
endif()
