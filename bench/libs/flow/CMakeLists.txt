softdpu_add_benchmark(flow SOURCES actions.cpp main.cpp ours.cpp peer.cpp peer_acl.cpp tracking.cpp workload.cpp
    LIBRARIES doca_flow PkgConfig::DPDK)

set(conntrack "${PROJECT_SOURCE_DIR}/.deps/openvswitch-library")
if(EXISTS "${conntrack}" AND NOT CMAKE_CROSSCOMPILING)
    add_library(softdpu_peer_conntrack OBJECT peer_conntrack.c)
    set_target_properties(softdpu_peer_conntrack PROPERTIES C_EXTENSIONS ON)
    target_include_directories(softdpu_peer_conntrack PRIVATE "${PROJECT_SOURCE_DIR}/bench")
    target_include_directories(softdpu_peer_conntrack SYSTEM PRIVATE "${conntrack}" "${conntrack}/include" "${conntrack}/lib")
    file(GLOB archives "${conntrack}/*.a")
    target_link_libraries(softdpu_peer_conntrack PRIVATE softdpu_headers INTERFACE ${archives} atomic m)
    target_link_libraries(softdpu_bench_flow PRIVATE softdpu_peer_conntrack)
    target_compile_definitions(softdpu_bench_flow PRIVATE SOFTDPU_HAS_CONNTRACK)
endif()
