add_layer(waitline_core .)
target_include_directories(waitline_core PUBLIC ${PROJECT_SOURCE_DIR})
