add_library(waitline_agg STATIC aggregator.cpp collective_summary.cpp collectives.cpp coordinator.cpp job_sources.cpp
                                job_totals.cpp message_waits.cpp rank_state.cpp shard.cpp)
target_link_libraries(waitline_agg PUBLIC waitline_core)

add_library(waitline_agg_ranks STATIC ranks/server.cpp)
target_link_libraries(waitline_agg_ranks PUBLIC waitline_agg waitline_wire PRIVATE spdlog::spdlog)
