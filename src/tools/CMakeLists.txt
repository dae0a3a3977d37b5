add_subdirectory(guard)
add_subdirectory(preload)
add_subdirectory(doca_caps)
add_subdirectory(flow_dpa_perf)

# A cross build may have no libelf for its target, and then leaves out the softdpu command.
find_library(ELF_LIBRARY elf)
if(ELF_LIBRARY)
    add_subdirectory(softdpu)
    add_subdirectory(selftest)
elseif(NOT CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "the softdpu command needs libelf (Debian: libelf-dev)")
endif()
