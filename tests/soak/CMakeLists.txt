add_executable(soak load.cpp orders.cpp queue_pair.cpp stripes.cpp ../libs/comch/ends.cpp)
target_link_libraries(soak PRIVATE flow_rig doca_comch doca_dma doca_erasure_coding doca_rdma
                                   softdpu_runtime softdpu_urom_ops)
set_target_properties(soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
add_dependencies(soak softdpu)
softdpu_add_pytest(test_soak.py)
