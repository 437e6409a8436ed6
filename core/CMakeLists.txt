add_library(waitline_core STATIC site.cpp text.cpp)
target_include_directories(waitline_core PUBLIC ${PROJECT_SOURCE_DIR})
