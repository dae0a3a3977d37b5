# SPDX-License-Identifier: Apache-2.0
add_library(softdpu_ec_plan STATIC
    cache_model.cpp cauchy.cpp coefficients.cpp passes.cpp plan_builder.cpp planner.cpp schedule.cpp)
target_link_libraries(softdpu_ec_plan PUBLIC softdpu_ec_kernels)
set_target_properties(softdpu_ec_plan PROPERTIES POSITION_INDEPENDENT_CODE ON)
