# Every event passes these three, so they are inlined into each other.
add_layer(waitline_agg matching waits cluster)
add_layer(waitline_blame blame)
add_layer(waitline_results . findings hangs partition results)
foreach(target waitline_agg waitline_blame)
  target_compile_options(${target} PRIVATE ${WAITLINE_HOT_OPTIONS})
endforeach()
target_link_libraries(waitline_results PUBLIC waitline_core PRIVATE ${METIS})
target_link_libraries(waitline_blame PUBLIC waitline_results)
target_link_libraries(waitline_agg PUBLIC waitline_blame)

add_layer(waitline_runtime runtime runtime/checkpoints)
target_compile_definitions(waitline_runtime PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(waitline_runtime PUBLIC waitline_agg waitline_wire PRIVATE cereal::cereal PkgConfig::OPENMPI spdlog::spdlog)
