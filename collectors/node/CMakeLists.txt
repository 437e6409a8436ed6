add_library(waitline_node STATIC address_space.cpp debug_files.cpp memory_map.cpp modules.cpp aligner.cpp collector.cpp cpu_sampler.cpp frame_rules.cpp node_check.cpp off_cpu.cpp process_tree.cpp query_desk.cpp rank_sampler.cpp
                                 ring_finder.cpp ring_intake.cpp site_namer.cpp symbols.cpp tick_map.cpp unwinder.cpp watched_job.cpp
                                 watched_rank.cpp kernel/allowance.cpp kernel/cell_log.cpp kernel/family_meter.cpp
                                 kernel/gpu_meter.cpp kernel/watched_kernel.cpp)
target_link_libraries(waitline_node PUBLIC waitline_wire PRIVATE PkgConfig::LIBDW ZLIB::ZLIB spdlog::spdlog ${CMAKE_DL_LIBS})
target_compile_options(waitline_node PRIVATE ${WAITLINE_HOT_OPTIONS})
