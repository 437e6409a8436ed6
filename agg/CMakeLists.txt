add_library(waitline_agg STATIC aggregator.cpp collective_summary.cpp collectives.cpp coordinator.cpp job_sources.cpp
                                history.cpp job_record.cpp job_totals.cpp loose_ends.cpp message_waits.cpp rank_state.cpp shard.cpp site_table.cpp
                                blame/path_forest.cpp blame/profile.cpp blame/rank_window.cpp blame/sweep.cpp blame/timeline.cpp blame/window.cpp
                                findings/evidence.cpp findings/findings.cpp findings/kernel_record.cpp findings/rank_profiles.cpp
                                findings/standstill.cpp findings/wait_graph.cpp
                                partition/interaction_graph.cpp partition/planner.cpp partition/rolling_partition.cpp)
target_compile_options(waitline_agg PRIVATE ${WAITLINE_HOT_OPTIONS})
target_link_libraries(waitline_agg PUBLIC waitline_core PRIVATE ${METIS})

add_library(waitline_agg_ranks STATIC ranks/checkpoint_file.cpp ranks/checkpoints.cpp ranks/mpi_team.cpp ranks/packing.cpp ranks/server.cpp)
target_compile_definitions(waitline_agg_ranks PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(waitline_agg_ranks PUBLIC waitline_agg waitline_wire PRIVATE cereal::cereal PkgConfig::OPENMPI spdlog::spdlog)
