# libsoftdpu_preload.so has no code and no state. It names each light library as an auxiliary filter, which the loader
# puts in front of it in the search order, and so in front of the program's own dependencies. DT_NEEDED would not do: the
# loader resolves the program's entries first, and the SDK's libraries would then satisfy ours by soname.
set(filters "${CMAKE_CURRENT_BINARY_DIR}/filters.rsp")
set(option "--auxiliary=$ORIGIN/")
file(GENERATE OUTPUT "${filters}" CONTENT "${option}$<JOIN:$<TARGET_PROPERTY:softdpu_light_libraries,NAMES>,\n${option}>\n")

add_library(softdpu_preload SHARED preload.c)
target_link_options(softdpu_preload PRIVATE "-Wl,@${filters}" -Wl,--no-as-needed)
target_link_libraries(softdpu_preload PRIVATE softdpu_guard)
set_target_properties(softdpu_preload PROPERTIES LINK_DEPENDS "${filters}" INSTALL_RPATH "$ORIGIN/softdpu")
add_dependencies(softdpu_preload softdpu_light_libraries)
install(TARGETS softdpu_preload LIBRARY DESTINATION lib)
