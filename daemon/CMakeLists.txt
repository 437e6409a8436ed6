add_layer(waitline_commands api commands hosting index launch storage storage/archives)

string(REPLACE OPENMPI "Open MPI" mpi_names "${WAITLINE_MPI_FAMILIES}")
list(JOIN mpi_names " and " mpi_names)
target_compile_definitions(waitline_commands PRIVATE WAITLINE_PRIVATE_LIBDIR="${WAITLINE_PRIVATE_LIBDIR}"
                                                     WAITLINE_MPI_NAMES="${mpi_names}")
target_link_libraries(waitline_commands PUBLIC waitline_runtime waitline_attach waitline_exporters waitline_node waitline_otf2
                      spdlog::spdlog PRIVATE nlohmann_json::nlohmann_json cereal::cereal SQLiteCpp)

add_executable(waitline cli/configuration.cpp cli/main.cpp cli/shell_help.cpp)
target_compile_definitions(waitline PRIVATE WAITLINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(waitline PRIVATE waitline_commands CLI11::CLI11 tomlplusplus::tomlplusplus)
add_dependencies(waitline waitline_probe)
install(TARGETS waitline RUNTIME DESTINATION bin)

foreach(target waitline_commands waitline)
  target_compile_options(${target} PRIVATE ${WAITLINE_COLD_OPTIONS})
endforeach()
foreach(family ${WAITLINE_MPI_FAMILIES})
  string(TOLOWER ${family} name)
  add_dependencies(waitline waitline_team_${name})
endforeach()

add_custom_command(TARGET waitline POST_BUILD BYPRODUCTS waitline.1.gz waitline.bash
                   COMMAND waitline manual-page | gzip -9n > waitline.1.gz
                   COMMAND waitline bash-completion > waitline.bash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/waitline.1.gz DESTINATION share/man/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/waitline.bash DESTINATION share/bash-completion/completions RENAME waitline)
if(TARGET newer_glibc)
  target_link_libraries(waitline PRIVATE newer_glibc)
endif()
