add_subdirectory(ops)
add_subdirectory(ucx_layer)
