add_layer(waitline_os .)
target_link_libraries(waitline_os PUBLIC waitline_core)
