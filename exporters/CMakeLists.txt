# Joins files of view/ into one module, so that a build needs no Node.js. They import only from each other.
function(join_view variable)
  set(joined "")
  foreach(name ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS view/${name})
    file(READ ${CMAKE_CURRENT_SOURCE_DIR}/view/${name} text)
    string(REGEX REPLACE "import {[^}]*} from \"[^\"]*\";\n" "" text "${text}")
    string(APPEND joined "${text}")
  endforeach()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()
join_view(VIEW_STYLE view.css charts.css)
join_view(VIEW_SCRIPT dom.js part.js format.js charts.js tree.js flame.js cards.js evidence.js profile.js overview.js
          course.js kernel.js view.js)
join_view(PAGE_STYLE page/page.css)
join_view(PAGE_SCRIPT page/server.js page/links.js page/jobs.js page/waste.js page/comparison.js page/page.js)
join_view(NOTEBOOK_STYLE notebook/notebook.css)
join_view(WIDGET_SCRIPT notebook/live.js notebook/widget.js)
file(CONFIGURE OUTPUT widget.js CONTENT "@VIEW_SCRIPT@@WIDGET_SCRIPT@" @ONLY)
file(CONFIGURE OUTPUT widget.css CONTENT "@VIEW_STYLE@@NOTEBOOK_STYLE@" @ONLY)

# The JupyterLab extension. Browsers keep its files, so their names change with their contents.
join_view(LAB_SCRIPT notebook/live.js notebook/status.js notebook/lab.js)
join_view(LAB_ENTRY notebook/entry.js)
string(MD5 LAB_HASH "${VIEW_SCRIPT}${LAB_SCRIPT}${LAB_ENTRY}${VIEW_STYLE}${NOTEBOOK_STYLE}")
set(lab ${PROJECT_BINARY_DIR}/share/jupyter/labextensions/waitline)
file(REMOVE_RECURSE ${lab})
file(CONFIGURE OUTPUT ${lab}/static/entry.${LAB_HASH}.js CONTENT "@LAB_ENTRY@" @ONLY)
file(CONFIGURE OUTPUT ${lab}/static/lab.${LAB_HASH}.js CONTENT "@VIEW_SCRIPT@@LAB_SCRIPT@" @ONLY)
file(CONFIGURE OUTPUT ${lab}/static/lab.${LAB_HASH}.css CONTENT "@VIEW_STYLE@@NOTEBOOK_STYLE@" @ONLY)
configure_file(view/notebook/package.json.in ${lab}/package.json @ONLY)
configure_file(view/view_files.hpp.in view/view_files.hpp @ONLY)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/findings.md)
file(READ ${PROJECT_SOURCE_DIR}/docs/findings.md FINDINGS_PAGE)
configure_file(text/findings_page.hpp.in text/findings_page.hpp @ONLY)

add_layer(waitline_exporters . diff http json otf2 perfetto prometheus text view)

target_compile_options(waitline_exporters PRIVATE ${WAITLINE_COLD_OPTIONS})
target_include_directories(waitline_exporters PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(waitline_exporters PUBLIC waitline_core
                      PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::MICROHTTPD PkgConfig::PROMETHEUS CapnProto::kj-http ${OTF2})

install(DIRECTORY grafana DESTINATION share/waitline FILES_MATCHING PATTERN "*.json" PATTERN "*.yml" PATTERN __pycache__ EXCLUDE)
