add_layer(waitline_attach .)

target_compile_options(waitline_attach PRIVATE ${WAITLINE_COLD_OPTIONS})
target_link_libraries(waitline_attach PUBLIC waitline_node PRIVATE PkgConfig::LIBDW)
