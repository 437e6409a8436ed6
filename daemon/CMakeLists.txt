add_executable(waitline aggregator_role.cpp analysis.cpp archive_analysis.cpp attach.cpp child.cpp job_environment.cpp kernel_daemon.cpp main.cpp
                        other_nodes.cpp private_team.cpp rank_agent.cpp replay.cpp report_output.cpp run.cpp
                        services.cpp signal_witness.cpp signals.cpp top.cpp web.cpp)
target_compile_definitions(waitline PRIVATE WAITLINE_VERSION="${PROJECT_VERSION}" WAITLINE_MPIRUN="${MPIRUN}"
                                            WAITLINE_PRIVATE_LIBDIR="${WAITLINE_PRIVATE_LIBDIR}")
target_link_libraries(waitline PRIVATE waitline_agg_ranks waitline_attach waitline_exporters waitline_node waitline_otf2 CLI11::CLI11
                                       spdlog::spdlog)
add_dependencies(waitline waitline_probe)
install(TARGETS waitline RUNTIME DESTINATION bin)
