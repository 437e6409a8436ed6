add_layer(waitline_node . kernel python sampling symbols)

target_link_libraries(waitline_node PUBLIC waitline_wire PRIVATE PkgConfig::LIBDW ZLIB::ZLIB spdlog::spdlog ${CMAKE_DL_LIBS})
target_compile_options(waitline_node PRIVATE ${WAITLINE_HOT_OPTIONS})
