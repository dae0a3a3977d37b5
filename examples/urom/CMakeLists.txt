# The tests and the benchmark use softdpu_mpi_oob too.
find_package(MPI QUIET COMPONENTS C)
add_feature_info(mpi MPI_FOUND "the UROM example, and its tests and benchmark (libopenmpi-dev and openmpi-bin)")
if(NOT MPI_FOUND)
    return()
endif()
add_library(softdpu_mpi_oob INTERFACE)
target_include_directories(softdpu_mpi_oob INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(softdpu_mpi_oob INTERFACE OMPI_SKIP_MPICXX)
target_link_libraries(softdpu_mpi_oob INTERFACE softdpu_urom_ops MPI::MPI_C)

add_executable(softdpu_urom_demo overlap.c)
target_link_libraries(softdpu_urom_demo PRIVATE softdpu_mpi_oob)
add_dependencies(softdpu_urom_demo doca_urom_daemon)
# It would make a package depend on Open MPI.
install(TARGETS softdpu_urom_demo RUNTIME DESTINATION bin COMPONENT unpackaged)
