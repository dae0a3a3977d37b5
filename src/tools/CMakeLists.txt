add_executable(softdpu softdpu/main.cpp softdpu/environment.cpp softdpu/selftest.cpp softdpu/selftest_core.cpp
                       softdpu/selftest_ec.cpp)
target_link_libraries(softdpu PRIVATE softdpu_runtime CLI11::CLI11 doca_erasure_coding)

add_executable(doca_caps doca_caps.cpp)
target_link_libraries(doca_caps PRIVATE softdpu_runtime CLI11::CLI11 doca_common)

install(TARGETS softdpu doca_caps RUNTIME DESTINATION bin)
