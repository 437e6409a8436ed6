# Every event passes the first. The second spends its time in system calls, and compiles much faster with fewer options.
add_layer(waitline_node .)
add_layer(waitline_sampling course gpu holdups kernel python sampling symbols tree)

target_link_libraries(waitline_node PUBLIC waitline_sampling waitline_wire PRIVATE spdlog::spdlog)
target_link_libraries(waitline_sampling PUBLIC waitline_wire PRIVATE waitline_node PkgConfig::LIBDW ZLIB::ZLIB spdlog::spdlog ${CMAKE_DL_LIBS})
target_compile_options(waitline_node PRIVATE ${WAITLINE_HOT_OPTIONS})
target_compile_options(waitline_sampling PRIVATE ${WAITLINE_COLD_OPTIONS})
