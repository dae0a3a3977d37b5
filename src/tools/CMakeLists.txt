add_executable(softdpu
    softdpu/compat.cpp softdpu/elf_file.cpp softdpu/environment.cpp softdpu/main.cpp softdpu/node_commands.cpp
    softdpu/preload.cpp softdpu/selftest.cpp softdpu/selftest_core.cpp softdpu/selftest_ec.cpp softdpu/selftest_link.cpp)
target_link_libraries(softdpu PRIVATE softdpu_runtime CLI11::CLI11 doca_comch doca_dma doca_erasure_coding)
target_compile_definitions(softdpu PRIVATE SOFTDPU_HAS_UCX=$<TARGET_EXISTS:softdpu_link_ucx>
    "SOFTDPU_LIGHT_LIBRARIES=\"$<JOIN:$<TARGET_PROPERTY:softdpu_light_libraries,NAMES>,\"$<COMMA>\">\"")
add_dependencies(softdpu softdpu_preload)
if(TARGET softdpu_link_ucx)
    add_dependencies(softdpu softdpu_link_ucx)
endif()

add_executable(doca_caps doca_caps.cpp)
target_link_libraries(doca_caps PRIVATE softdpu_runtime CLI11::CLI11 doca_common)

install(TARGETS softdpu doca_caps RUNTIME DESTINATION bin)
