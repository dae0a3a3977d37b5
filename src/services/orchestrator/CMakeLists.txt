# The gRPC orchestrator: its daemon and client, the library for managed programs, and the Flow server.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(python_folder "${PROJECT_BINARY_DIR}/lib/softdpu/python")
file(MAKE_DIRECTORY "${generated}" "${python_folder}")
# clang-tidy needs the generated headers, and nothing else built.
add_custom_target(softdpu_generated)

# softdpu_add_proto(NAME [IMPORTED_NAME...]) makes the library proto_NAME, and the Python modules, from proto/NAME.proto.
function(softdpu_add_proto name)
    set(sources "${generated}/${name}.pb.cc" "${generated}/${name}.grpc.pb.cc")
    add_custom_command(OUTPUT ${sources} "${generated}/${name}.pb.h" "${generated}/${name}.grpc.pb.h"
        DEPENDS proto/${name}.proto VERBATIM
        COMMAND "${PROTOC}" "-I${CMAKE_CURRENT_SOURCE_DIR}/proto" ${name}.proto
                "--plugin=protoc-gen-cc=${GRPC_CPP_PLUGIN}" "--cpp_out=${generated}" "--cc_out=${generated}"
                "--plugin=protoc-gen-py=${GRPC_PYTHON_PLUGIN}" "--python_out=${python_folder}" "--py_out=${python_folder}")
    add_custom_target(generate_${name} DEPENDS ${sources})
    add_dependencies(softdpu_generated generate_${name})

    add_library(proto_${name} STATIC ${sources})
    add_dependencies(proto_${name} softdpu_generated)
    list(TRANSFORM ARGN PREPEND proto_)
    target_link_libraries(proto_${name} PUBLIC ${ARGN} grpc_libraries)
    target_include_directories(proto_${name} SYSTEM PUBLIC "${generated}")
    target_compile_options(proto_${name} PRIVATE -w)
    set_target_properties(proto_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    softdpu_compile_quickly(proto_${name})
endfunction()

softdpu_add_proto(common)
softdpu_add_proto(doca_grpc_orchestrator)
softdpu_add_proto(softdpu_instances doca_grpc_orchestrator)
softdpu_add_proto(doca_flow)
install(DIRECTORY "${python_folder}" DESTINATION lib/softdpu PATTERN __pycache__ EXCLUDE)
install(DIRECTORY proto DESTINATION share/softdpu/grpc)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/packaging/grpc" DESTINATION share/softdpu)

add_library(softdpu_grpc_server STATIC server/acceptor.cpp server/address.cpp server/admission.cpp
    server/denied_connection.cpp server/peer.cpp server/server.cpp)
target_link_libraries(softdpu_grpc_server PUBLIC softdpu_runtime proto_common "${GRPC_REFLECTION}")

add_library(softdpu_grpc SHARED library/api.cpp)
target_link_libraries(softdpu_grpc PUBLIC doca_argp PRIVATE softdpu_grpc_server)
target_link_options(softdpu_grpc PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map" -Wl,-z,nodelete)
set_target_properties(softdpu_grpc PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "$ORIGIN;$ORIGIN/softdpu")
install(TARGETS softdpu_grpc LIBRARY DESTINATION lib)
softdpu_add_pkg_config(softdpu-grpc DESCRIPTION "Health and destroy calls for programs that doca_grpc manages"
    LIBS -lsoftdpu_grpc REQUIRES doca_argp)

add_executable(softdpu_keeper keeper/main.cpp)
target_include_directories(softdpu_keeper PRIVATE "${PROJECT_SOURCE_DIR}/src")
set_target_properties(softdpu_keeper PROPERTIES
    OUTPUT_NAME softdpu-keeper RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu")
install(TARGETS softdpu_keeper RUNTIME DESTINATION lib/softdpu)

add_library(softdpu_grpc_guard MODULE guard/guard.cpp server/peer.cpp)
target_include_directories(softdpu_grpc_guard PRIVATE "${PROJECT_SOURCE_DIR}/src")
# It is loaded into programs of any language, so it brings no C++ runtime.
target_compile_options(softdpu_grpc_guard PRIVATE -fno-exceptions -fvisibility=hidden)
target_link_options(softdpu_grpc_guard PRIVATE -Wl,--as-needed)
target_link_libraries(softdpu_grpc_guard PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(softdpu_grpc_guard PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu")
install(TARGETS softdpu_grpc_guard LIBRARY DESTINATION lib/softdpu)

add_executable(doca_grpc daemon/config.cpp daemon/ini_file.cpp daemon/instance.cpp daemon/keepers.cpp
    daemon/listener.cpp daemon/main.cpp daemon/process.cpp daemon/relay.cpp daemon/roster.cpp)
target_link_libraries(doca_grpc PRIVATE softdpu_grpc_server proto_softdpu_instances CLI11::CLI11)
add_dependencies(doca_grpc softdpu_keeper softdpu_grpc_guard)

add_executable(doca_flow_grpc flow/arguments.cpp flow/entry_calls.cpp flow/headers.cpp flow/library_calls.cpp
    flow/main.cpp flow/objects.cpp flow/pipe_calls.cpp flow/rules.cpp)
target_link_libraries(doca_flow_grpc PRIVATE softdpu_runtime softdpu_grpc proto_doca_flow doca_flow)

softdpu_compile_quickly(softdpu_grpc_server softdpu_grpc doca_grpc doca_flow_grpc)
install(TARGETS doca_grpc doca_flow_grpc RUNTIME DESTINATION bin)
configure_file(client/doca_grpc_client.py "${PROJECT_BINARY_DIR}/bin/doca_grpc_client.py" COPYONLY)
install(PROGRAMS client/doca_grpc_client.py DESTINATION bin)
