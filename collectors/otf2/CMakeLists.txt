add_library(waitline_otf2 STATIC archive.cpp archive_files.cpp archive_source.cpp call_builder.cpp definitions.cpp
                                 location_reader.cpp rank_stream.cpp spool.cpp)
target_link_libraries(waitline_otf2 PUBLIC waitline_core PRIVATE ${OTF2})
target_compile_options(waitline_otf2 PRIVATE ${WAITLINE_HOT_OPTIONS})
