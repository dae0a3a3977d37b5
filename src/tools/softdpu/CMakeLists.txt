# The selftest shares this, to say why it skips OpenMP.
add_library(softdpu_find_clang STATIC compiler/find_clang.cpp)
target_link_libraries(softdpu_find_clang PUBLIC softdpu_runtime)

# It links no DOCA library, since every `softdpu env` and `softdpu run` would load it.
add_executable(softdpu main.cpp
    compiler/compiler.cpp compiler/source_overlay.cpp compiler/target_update.cpp
    inspect/flow_commands.cpp inspect/node_commands.cpp
    run/diagnostics.cpp run/group_signal_probe.cpp run/mpi_offload.cpp run/preload.cpp run/supervisor.cpp
    sdk/compat.cpp sdk/elf_file.cpp sdk/environment.cpp sdk/sdk_link.cpp)
target_link_libraries(softdpu PRIVATE softdpu_find_clang softdpu_linkage softdpu_program_kind CLI11::CLI11 ${ELF_LIBRARY})
if(NOT SOFTDPU_SANITIZE)  # Tests under sanitizers use only `softdpu node`.
    add_dependencies(softdpu softdpu_exec softdpu_preload softdpu_selftest omptarget_19 omptarget_22
                     softdpu_omp_device softdpu_omp_service)
endif()
softdpu_compile_quickly(softdpu softdpu_find_clang)
install(TARGETS softdpu RUNTIME DESTINATION bin)

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
foreach(name softdpu-cc softdpu-c++)
    file(CREATE_LINK softdpu "${PROJECT_BINARY_DIR}/bin/${name}" SYMBOLIC)
    install(FILES "${PROJECT_BINARY_DIR}/bin/${name}" DESTINATION bin)
endforeach()
configure_file(compiler/device_ld.sh "${PROJECT_BINARY_DIR}/lib/softdpu/openmp/shim/ld" COPYONLY)
install(PROGRAMS compiler/device_ld.sh DESTINATION lib/softdpu/openmp/shim RENAME ld COMPONENT openmp)
