target_sources(softdpu_runtime PRIVATE
    watchdog.cpp faults.cpp finding.cpp handles.cpp options.cpp rules.cpp run_file.cpp
    run_findings.cpp segfault.cpp stack.cpp stats.cpp trace.cpp)
target_include_directories(softdpu_runtime SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(softdpu_runtime PRIVATE ${CMAKE_DL_LIBS})

# The calls that are fault points: those that give a code, and whose names say that they allocate, start or connect.
file(GLOB headers "${PROJECT_SOURCE_DIR}/include/doca_*.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(points "")
foreach(header IN LISTS headers)
    file(READ "${header}" text)
    string(REGEX MATCHALL "\nDOCA_(STABLE|EXPERIMENTAL)[A-Z_ \n]+doca_error_t[ \n]+[a-z0-9_]+" declarations "${text}")
    foreach(declaration IN LISTS declarations)
        string(REGEX MATCH "[a-z0-9_]+$" name "${declaration}")
        if(name MATCHES "_cap_|_set_|_is_|_get_[^b]|_stop_|^doca_(argp|log)_" AND NOT name MATCHES "_alloc(ate)?(_init)?$")
            continue()
        elseif(name MATCHES "_(create|alloc|allocate|dup|expand|add_entry)(_|$)|_buf_get_by_")
            string(APPEND points "{\"${name}\", kAllocation},\n")
        elseif(name MATCHES "_(start|open|init)(_|$)")
            string(APPEND points "{\"${name}\", kStart},\n")
        elseif(name MATCHES "_(export|connect|listen|accept|submit|add_dev)(_|$)")
            string(APPEND points "{\"${name}\", kOtherCall},\n")
        endif()
    endforeach()
endforeach()
file(CONFIGURE OUTPUT fault_calls.inc CONTENT "@points@" @ONLY)

# GCC comes with libbacktrace, which gives stack traces their file names and lines. Without it they have offsets.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libbacktrace.a
    OUTPUT_VARIABLE backtrace_library OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(REPLACE_FILENAME backtrace_library include/backtrace.h OUTPUT_VARIABLE backtrace_header)
if(IS_ABSOLUTE "${backtrace_library}" AND EXISTS "${backtrace_header}")
    # Its folder also has GCC's own headers, which other compilers and clang-tidy must not find.
    file(CONFIGURE OUTPUT softdpu_backtrace.h CONTENT "#include \"@backtrace_header@\"\n" @ONLY)
    target_link_libraries(softdpu_runtime PRIVATE "${backtrace_library}")
    # The header opens with the notice that must go with the library's code.
    install(FILES "${backtrace_header}" DESTINATION share/doc/softdpu/licences RENAME libbacktrace)
endif()
