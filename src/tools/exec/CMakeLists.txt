# This is C, because loading the C++ library would cost a small program as much as its whole start.
add_library(softdpu_program_kind STATIC program_kind.c)
target_include_directories(softdpu_program_kind PUBLIC "${PROJECT_SOURCE_DIR}/src")
set_target_properties(softdpu_program_kind PROPERTIES C_VISIBILITY_PRESET hidden)
# What `softdpu run` preloads, below lib/.
set(light "$<JOIN:$<TARGET_PROPERTY:softdpu_light_libraries,NAMES>,\"$<COMMA>\">")
target_compile_definitions(softdpu_program_kind PUBLIC _GNU_SOURCE "SOFTDPU_EXEC_LIBRARY=\"softdpu/libsoftdpu_exec.so\""
    "SOFTDPU_PRELOADS=\"${light}\",\"softdpu/libsoftdpu_guard.so\",SOFTDPU_EXEC_LIBRARY")

add_library(softdpu_exec SHARED exec.c)
target_link_libraries(softdpu_exec PRIVATE softdpu_program_kind ${CMAKE_DL_LIBS})
# Its calls are bound at load, since the first may come in a child of vfork.
target_link_options(softdpu_exec PRIVATE -Wl,-z,now)
set_target_properties(softdpu_exec PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "")
install(TARGETS softdpu_exec LIBRARY DESTINATION lib/softdpu)
