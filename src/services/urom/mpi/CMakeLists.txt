# libsoftdpu_mpi is the same for every MPI. Each MPI whose headers are found gets a module, which links none.
add_library(softdpu_mpi SHARED front/front.c)
target_include_directories(softdpu_mpi PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(softdpu_mpi PRIVATE _GNU_SOURCE)
target_link_libraries(softdpu_mpi PRIVATE ${CMAKE_DL_LIBS})
# It goes into programs that have no sanitizer's runtime, and calls through casts that one would object to.
target_compile_options(softdpu_mpi PRIVATE -fno-sanitize=all)
target_link_options(softdpu_mpi PRIVATE -fno-sanitize=all)
set_target_properties(softdpu_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "")
install(TARGETS softdpu_mpi LIBRARY DESTINATION lib)
softdpu_add_pkg_config(softdpu-mpi DESCRIPTION "Offloads MPI's collectives and windows to UROM workers" LIBS -lsoftdpu_mpi)

add_executable(softdpu_private_daemon private_daemon/main.cpp)
target_link_libraries(softdpu_private_daemon PRIVATE softdpu_runtime)
set_target_properties(softdpu_private_daemon PROPERTIES
    OUTPUT_NAME softdpu-private-daemon RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN")
add_dependencies(softdpu_private_daemon doca_urom_daemon)
install(TARGETS softdpu_private_daemon DESTINATION lib/softdpu)

foreach(kind IN ITEMS OPENMPI MPICH)
    if(NOT SOFTDPU_${kind})
        continue()
    endif()
    string(TOLOWER softdpu_mpi_${kind} module)
    add_library(${module} MODULE offload/binding.cpp offload/collectives.cpp offload/communicators.cpp offload/data.cpp
        offload/engine.cpp offload/errors.cpp offload/job.cpp offload/large_counts.cpp offload/layout.cpp
        offload/memory.cpp offload/node_daemon.cpp offload/reductions.cpp offload/report.cpp offload/requests.cpp
        offload/transfers.cpp offload/window.cpp offload/window_calls.cpp)
    target_include_directories(${module} SYSTEM PRIVATE ${${kind}_INCLUDE_DIRS})
    target_compile_definitions(${module} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
    target_link_libraries(${module} PRIVATE softdpu_urom_ops softdpu_urom_protocol)
    target_link_options(${module} PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/offload/exports.map")
    set_target_properties(${module} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
    add_dependencies(softdpu_mpi ${module} softdpu_private_daemon)
    install(TARGETS ${module} LIBRARY DESTINATION lib/softdpu)
endforeach()
