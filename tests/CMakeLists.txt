find_package(Catch2 2 REQUIRED)

add_library(catch_main STATIC support/catch_main.cpp)
target_link_libraries(catch_main PUBLIC Catch2::Catch2 waitline_core)

add_executable(unit_tests support/cluster.cpp support/random_job.cpp support/reference.cpp support/timeline.cpp
                          unit/aligner_test.cpp unit/blame_test.cpp unit/coordinator_test.cpp unit/core_test.cpp unit/exporters_test.cpp unit/node_test.cpp
                          unit/hangs_test.cpp unit/partition_test.cpp unit/properties_test.cpp
                          unit/ring_test.cpp unit/waits_test.cpp unit/wire_test.cpp)
target_link_libraries(unit_tests PRIVATE catch_main waitline_agg_ranks waitline_exporters waitline_node)
add_test(NAME unit_tests COMMAND unit_tests)

# On its own, so that ThreadSanitizer's build is small.
add_executable(ring_tests EXCLUDE_FROM_ALL unit/ring_test.cpp ${PROJECT_SOURCE_DIR}/wire/ring_reader.cpp)
target_link_libraries(ring_tests PRIVATE catch_main Threads::Threads)

# Optimising the tests' own code takes longer than running it.
foreach(target catch_main unit_tests)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

add_executable(load_generator bench/load_generator.cpp)
target_link_libraries(load_generator PRIVATE waitline_agg waitline_wire CLI11::CLI11)
add_executable(write_archive bench/write_archive.cpp)
target_link_libraries(write_archive PRIVATE ${OTF2})
add_executable(read_archive bench/read_archive.cpp)
target_link_libraries(read_archive PRIVATE ${OTF2})
