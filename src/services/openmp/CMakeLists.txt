set(folder lib/softdpu/openmp)

add_library(softdpu_omp_common STATIC
    common/comch_stream.cpp common/descriptors.cpp common/device_process.cpp common/dma.cpp common/local_device.cpp
    common/mpi_imports.cpp)
target_link_libraries(softdpu_omp_common PUBLIC softdpu_runtime doca_comch doca_dma ${CMAKE_DL_LIBS})

add_executable(softdpu_omp_device
    device/call.cpp device/executor.cpp device/images.cpp device/main.cpp device/memory.cpp device/mpi_calls.cpp)
target_link_libraries(softdpu_omp_device PRIVATE softdpu_omp_common ${CMAKE_DL_LIBS})
target_link_options(softdpu_omp_device PRIVATE "-Wl,--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/device/exports.list")
add_executable(softdpu_omp_service service/main.cpp)
target_link_libraries(softdpu_omp_service PRIVATE softdpu_omp_common)
set_property(TARGET softdpu_omp_device PROPERTY OUTPUT_NAME softdpu-omp-device)
set_property(TARGET softdpu_omp_service PROPERTY OUTPUT_NAME softdpu-omp-service)

add_library(omptarget_objects OBJECT
    host/api/memory.cpp host/api/target.cpp host/binary_registry.cpp host/command_queue.cpp
    host/construct.cpp host/device_connection.cpp host/heap.cpp host/items.cpp host/mapping.cpp host/red_zones.cpp
    host/runtime.cpp host/structs.cpp host/update.cpp
    host/diag/device_pointers.cpp host/diag/info.cpp host/diag/mpi_buffers.cpp host/diag/mpi_watch.cpp
    host/diag/names.cpp host/diag/observer.cpp host/diag/timeline.cpp)
target_link_libraries(omptarget_objects PUBLIC softdpu_omp_common ${CMAKE_DL_LIBS})
set(targets softdpu_omp_device softdpu_omp_service)
foreach(version 19 22)
    add_library(omptarget_${version} SHARED)
    target_link_libraries(omptarget_${version} PRIVATE omptarget_objects softdpu_omp_common)
    target_link_options(omptarget_${version} PRIVATE
        "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/host/exports.map" -Wl,-z,nodelete -Wl,-Bsymbolic-functions)
    set_target_properties(omptarget_${version} PROPERTIES OUTPUT_NAME omptarget SUFFIX .so.${version}.1)
    list(APPEND targets omptarget_${version})
endforeach()

set_target_properties(${targets} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}"
    INSTALL_RPATH "$ORIGIN/..;$ORIGIN/../..")
install(TARGETS ${targets} DESTINATION ${folder})
