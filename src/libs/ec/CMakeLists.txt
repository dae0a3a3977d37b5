add_subdirectory(kernels)
add_subdirectory(plan)

softdpu_add_doca_library(doca_erasure_coding
    DESCRIPTION "DOCA Erasure Coding"
    HEADERS doca_erasure_coding.h softdpu/erasure_coding.h
    SOURCES api/erasure_coding.cpp ec.cpp matrix.cpp task.cpp task_execution.cpp
    REQUIRES doca_common
    LIBRARIES softdpu_ec_plan)
