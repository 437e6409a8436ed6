capnp_generate_cpp(schema_source schema_header frame.capnp)
set_source_files_properties(${schema_source} PROPERTIES COMPILE_OPTIONS -w)

add_library(waitline_wire STATIC ${schema_source} address.cpp clock_sync.cpp decode.cpp doorbell.cpp encode.cpp event_codec.cpp kernel_codec.cpp link_key.cpp
                                 outbox.cpp ring_reader.cpp sockets.cpp spare_ports.cpp uplink.cpp whole_file.cpp)
target_compile_options(waitline_wire PRIVATE ${WAITLINE_HOT_OPTIONS})
# Not ZeroMQ's imported target: its flags change after the first configuration, which would cost a rebuild.
target_include_directories(waitline_wire SYSTEM PRIVATE ${PROJECT_BINARY_DIR} ${ZEROMQ_INCLUDEDIR})
target_link_libraries(waitline_wire PUBLIC waitline_core PRIVATE CapnProto::capnp ${ZEROMQ_LINK_LIBRARIES} spdlog::spdlog)
