# DOCA_LOG_REGISTER belongs once in a translation unit.
set(CMAKE_UNITY_BUILD OFF)

add_executable(softdpu_ec_demo erasure_coding/main.c erasure_coding/codec.c)
target_link_libraries(softdpu_ec_demo PRIVATE doca_erasure_coding doca_argp)
install(TARGETS softdpu_ec_demo RUNTIME DESTINATION bin)
install(DIRECTORY . DESTINATION share/softdpu/examples PATTERN CMakeLists.txt EXCLUDE)
