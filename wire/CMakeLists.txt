file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/codec)
capnp_generate_cpp(schema_source schema_header codec/frame.capnp)
set_source_files_properties(${schema_source} PROPERTIES COMPILE_OPTIONS -w)

add_layer(waitline_codec codec)
target_sources(waitline_codec PRIVATE ${schema_source})
target_compile_options(waitline_codec PRIVATE ${WAITLINE_HOT_OPTIONS})
target_include_directories(waitline_codec SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(waitline_codec PUBLIC waitline_core PRIVATE CapnProto::capnp)

add_layer(waitline_wire ring link)
# Not ZeroMQ's imported target: its flags change after the first configuration, which would cost a rebuild.
target_include_directories(waitline_wire SYSTEM PRIVATE ${ZEROMQ_INCLUDEDIR})
target_link_libraries(waitline_wire PUBLIC waitline_codec waitline_os PRIVATE ${ZEROMQ_LINK_LIBRARIES} spdlog::spdlog)
