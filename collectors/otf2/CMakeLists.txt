add_layer(waitline_otf2 .)

target_link_libraries(waitline_otf2 PUBLIC waitline_core PRIVATE ${OTF2})
target_compile_options(waitline_otf2 PRIVATE ${WAITLINE_HOT_OPTIONS})
