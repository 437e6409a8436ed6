add_layer(waitline_attach .)

target_link_libraries(waitline_attach PUBLIC waitline_node PRIVATE PkgConfig::LIBDW)
