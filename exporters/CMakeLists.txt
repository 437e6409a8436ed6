add_library(waitline_exporters STATIC call_places.cpp http_server.cpp json.cpp prometheus.cpp routes.cpp
                                      text_layout.cpp text_report.cpp)
target_link_libraries(waitline_exporters PUBLIC waitline_core
                      PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::PROMETHEUS ${CIVETWEB})
