add_library(waitline_attach STATIC injection.cpp job_processes.cpp standing.cpp tracee.cpp)
target_link_libraries(waitline_attach PUBLIC waitline_node PRIVATE PkgConfig::LIBDW)
