# The gRPC orchestrator: its daemon and client, the library for managed programs, and the Flow server.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(python_folder "${PROJECT_BINARY_DIR}/lib/softdpu/python")
file(MAKE_DIRECTORY "${generated}" "${python_folder}")
# clang-tidy needs the generated headers, and nothing else built.
add_custom_target(softdpu_generated)

# softdpu_add_proto(TARGET NAME [MESSAGES] [SERVICES] [HOT] [IMPORTS TARGET...]) makes a library and Python modules from
# proto/NAME.proto. Only SERVICES needs gRPC, and only HOT code is optimised.
function(softdpu_add_proto target name)
    cmake_parse_arguments(PARSE_ARGV 2 arg "MESSAGES;SERVICES;HOT" "" IMPORTS)
    set(libraries protobuf_libraries)
    if(arg_MESSAGES)
        set(sources "${generated}/${name}.pb.cc")
        set(options "--cpp_out=${generated}" "--python_out=${python_folder}")
    endif()
    if(arg_SERVICES)
        set(libraries grpc_libraries)
        list(APPEND sources "${generated}/${name}.grpc.pb.cc")
        list(APPEND options "--plugin=protoc-gen-cc=${GRPC_CPP_PLUGIN}" "--cc_out=${generated}"
                            "--plugin=protoc-gen-py=${GRPC_PYTHON_PLUGIN}" "--py_out=${python_folder}")
    endif()
    list(TRANSFORM sources REPLACE "cc$" h OUTPUT_VARIABLE headers)
    add_custom_command(OUTPUT ${sources} ${headers} DEPENDS proto/${name}.proto VERBATIM
        COMMAND "${PROTOC}" "-I${CMAKE_CURRENT_SOURCE_DIR}/proto" ${name}.proto ${options})
    add_custom_target(generate_${target} DEPENDS ${sources})
    add_dependencies(softdpu_generated generate_${target})

    add_library(${target} STATIC ${sources})
    add_dependencies(${target} softdpu_generated)
    target_link_libraries(${target} PUBLIC ${arg_IMPORTS} ${libraries})
    target_include_directories(${target} SYSTEM PUBLIC "${generated}")
    target_compile_options(${target} PRIVATE -w)
    if(SOFTDPU_SANITIZE)
        target_compile_options(${target} PRIVATE -fno-sanitize=all)  # protobuf itself is not instrumented either.
    endif()
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    if(arg_HOT)
        target_compile_options(${target} PRIVATE -O1)
    else()
        softdpu_compile_quickly(${target})
    endif()
endfunction()

softdpu_add_proto(proto_doca_flow_messages doca_flow MESSAGES HOT)
softdpu_add_proto(proto_flow_rules_messages softdpu_flow_rules MESSAGES HOT IMPORTS proto_doca_flow_messages)
add_library(softdpu_flow_translator STATIC flow/batch_calls.cpp flow/columns.cpp flow/completions.cpp
    flow/connection_calls.cpp flow/entry_calls.cpp flow/headers.cpp flow/id_table.cpp flow/library_calls.cpp
    flow/mirrors.cpp flow/pipe_calls.cpp flow/rule_builder.cpp flow/translator.cpp)
target_link_libraries(softdpu_flow_translator PUBLIC softdpu_runtime proto_flow_rules_messages doca_flow)
target_compile_options(softdpu_flow_translator PRIVATE -O1)
if(NOT SOFTDPU_GRPC)
    return()
endif()

softdpu_add_proto(proto_common common MESSAGES SERVICES)
softdpu_add_proto(proto_doca_grpc_orchestrator doca_grpc_orchestrator MESSAGES SERVICES)
softdpu_add_proto(proto_softdpu_instances softdpu_instances MESSAGES SERVICES IMPORTS proto_doca_grpc_orchestrator)
softdpu_add_proto(proto_doca_flow doca_flow SERVICES IMPORTS proto_doca_flow_messages)
softdpu_add_proto(proto_flow_rules softdpu_flow_rules SERVICES IMPORTS proto_flow_rules_messages)
install(DIRECTORY "${python_folder}" DESTINATION lib/softdpu PATTERN __pycache__ EXCLUDE)
install(DIRECTORY proto DESTINATION share/softdpu/grpc)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/packaging/grpc" DESTINATION share/softdpu)

add_library(softdpu_grpc_server STATIC server/acceptor.cpp server/admission.cpp server/denied_connection.cpp
    server/grpc_server.cpp server/peer.cpp server/sockets.cpp)
target_link_libraries(softdpu_grpc_server PUBLIC softdpu_runtime proto_common "${GRPC_REFLECTION}")

add_library(softdpu_grpc SHARED library/api.cpp)
target_link_libraries(softdpu_grpc PUBLIC doca_argp PRIVATE softdpu_grpc_server)
target_link_options(softdpu_grpc PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map" -Wl,-z,nodelete)
set_target_properties(softdpu_grpc PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "$ORIGIN;$ORIGIN/softdpu")
install(TARGETS softdpu_grpc LIBRARY DESTINATION lib)
softdpu_add_pkg_config(softdpu-grpc DESCRIPTION "Health and destroy calls for programs that doca_grpc manages"
    LIBS -lsoftdpu_grpc REQUIRES doca_argp)

add_executable(softdpu_keeper supervisor/main.cpp)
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

add_executable(doca_grpc daemon/config.cpp daemon/config_sections.cpp daemon/instance.cpp
    daemon/instance_table.cpp daemon/listener.cpp daemon/main.cpp daemon/relay.cpp daemon/supervised_process.cpp)
target_link_libraries(doca_grpc PRIVATE softdpu_grpc_server proto_softdpu_instances CLI11::CLI11)
add_dependencies(doca_grpc softdpu_keeper softdpu_grpc_guard)

add_executable(doca_flow_grpc flow/main.cpp flow/options.cpp)
target_link_libraries(doca_flow_grpc PRIVATE softdpu_flow_translator softdpu_grpc proto_doca_flow proto_flow_rules)

softdpu_compile_quickly(softdpu_grpc_server softdpu_grpc doca_grpc doca_flow_grpc)
install(TARGETS doca_grpc doca_flow_grpc RUNTIME DESTINATION bin)
configure_file(client/doca_grpc_client.py "${PROJECT_BINARY_DIR}/bin/doca_grpc_client.py" COPYONLY)
install(PROGRAMS client/doca_grpc_client.py DESTINATION bin)
