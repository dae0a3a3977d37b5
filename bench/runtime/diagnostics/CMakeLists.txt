softdpu_add_benchmark(diagnostics SOURCES main.cpp LIBRARIES doca_dma doca_erasure_coding)

# Its peer is the same libraries with the hooks compiled out.
set(baseline "")
if(NOT SOFTDPU_QUICK_BUILD)
    include(ExternalProject)
    set(baseline "${PROJECT_BINARY_DIR}/without-probes/lib")
    ExternalProject_Add(softdpu_without_probes
        SOURCE_DIR "${PROJECT_SOURCE_DIR}" BINARY_DIR "${PROJECT_BINARY_DIR}/without-probes"
        CMAKE_ARGS --log-level=WARNING "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}"
                   "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS} -DSOFTDPU_WITHOUT_PROBES"
        BUILD_COMMAND "${CMAKE_COMMAND}" --build . --target doca_dma doca_erasure_coding
        BUILD_ALWAYS ON INSTALL_COMMAND "")
    add_dependencies(softdpu_bench_diagnostics softdpu_without_probes)
endif()
target_compile_definitions(softdpu_bench_diagnostics PRIVATE "SOFTDPU_BASELINE=\"${baseline}\"")
