add_library(softdpu_traffic_driver MODULE traffic_driver.cpp)
target_include_directories(softdpu_traffic_driver PRIVATE "${PROJECT_SOURCE_DIR}/bench")
target_link_libraries(softdpu_traffic_driver PRIVATE softdpu_headers fmt::fmt dpdk_driver_sdk)
set_target_properties(softdpu_traffic_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

softdpu_add_benchmark(dpdk_bridge SOURCES main.cpp open_vswitch.cpp ours.cpp LIBRARIES doca_dpdk_bridge PkgConfig::DPDK)
target_compile_definitions(softdpu_bench_dpdk_bridge PRIVATE OVS_ROOT="${PROJECT_SOURCE_DIR}/.deps/openvswitch"
    TRAFFIC_DRIVER="$<TARGET_FILE:softdpu_traffic_driver>")
add_dependencies(softdpu_bench_dpdk_bridge softdpu_traffic_driver)
