# The runtime is one private shared library, so that a process has one copy of its state.
add_library(softdpu_runtime SHARED)
target_include_directories(softdpu_runtime PUBLIC "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(softdpu_runtime PUBLIC SOFTDPU_VERSION="${PROJECT_VERSION}")
target_link_libraries(softdpu_runtime PUBLIC softdpu_headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_link_options(softdpu_runtime PRIVATE
    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime.map" -Wl,-Bsymbolic-functions -Wl,-z,nodelete)
set_target_properties(softdpu_runtime PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu"
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/runtime.map"
    INSTALL_RPATH "$ORIGIN")
install(TARGETS softdpu_runtime LIBRARY DESTINATION lib/softdpu)

add_subdirectory(base)
add_subdirectory(diag)
if(SOFTDPU_CRYPTO)
    add_subdirectory(cipher)
endif()
add_subdirectory(device)
add_subdirectory(link)
add_subdirectory(netdev)
add_subdirectory(core)
