add_library(waitline_node STATIC collector.cpp ring_intake.cpp site_namer.cpp symbols.cpp tick_map.cpp watched_job.cpp
                                 watched_rank.cpp)
target_link_libraries(waitline_node PUBLIC waitline_wire PRIVATE PkgConfig::LIBDW spdlog::spdlog)
