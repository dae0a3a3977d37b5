add_executable(doca_caps main.cpp)
target_link_libraries(doca_caps PRIVATE softdpu_runtime CLI11::CLI11 doca_common)
softdpu_compile_quickly(doca_caps)
install(TARGETS doca_caps RUNTIME DESTINATION bin)
