# How tests are declared. A suite is one test program or one Python file. Its tests carry its name as their label, and
# tests/inputs/NAME lists the files that its result depends on, so that scripts/run_tests.py can skip it while they stay
# the same. A test with no such list runs every time.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Only the plain build has the tests that drive whole programs, or that make builds of their own.
if(SOFTDPU_SANITIZE OR SOFTDPU_CORE_TESTS_ONLY)
    set(unit_tests_only ON)
else()
    set(unit_tests_only OFF)
endif()

# What the presets with sanitizers, and those for the core alone, need to build.
add_custom_target(threaded_tests)
add_custom_target(unit_tests)

# softdpu_add_test(NAME [THREADED] SOURCES ... [LIBRARIES ...] [PREFIX text] [ENVIRONMENT NAME=VALUE])
# A GoogleTest program. Each case runs in a process of its own. THREADED also runs it under ThreadSanitizer.
function(softdpu_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "THREADED" "PREFIX;ENVIRONMENT" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE softdpu_test_support ${arg_LIBRARIES})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
    softdpu_share_test_headers(${name})
    add_dependencies(unit_tests ${name})
    if(arg_THREADED)
        add_dependencies(threaded_tests ${name})
    elseif(SOFTDPU_SANITIZE STREQUAL "thread")
        return()
    endif()
    if(NOT arg_ENVIRONMENT)
        set(arg_ENVIRONMENT RC_PARAMS=seed=1)
    endif()
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES TEST_PREFIX "${arg_PREFIX}"
        PROPERTIES LABELS ${name} ENVIRONMENT ${arg_ENVIRONMENT})
    cmake_language(EVAL CODE
        "cmake_language(DEFER DIRECTORY [[${PROJECT_SOURCE_DIR}]] CALL softdpu_list_program_inputs ${name})")
endfunction()

# With clang, a precompiled GoogleTest halves a test's compile time. GCC gains next to nothing from one.
function(softdpu_share_test_headers target)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
        target_precompile_headers(${target} REUSE_FROM softdpu_test_headers)
    endif()
endfunction()

# softdpu_add_pytest(FILE... [EXTENDED | SANITIZED] [USES TARGET...] [SUFFIX text SELECT expression] [ENVIRONMENT ...])
# Python tests, which drive the built programs or compile programs of their own against them.
#   EXTENDED   leaves them to `./dev test all`.
#   SANITIZED  also runs them in the AddressSanitizer build.
#   USES       names the targets, or source folders, that they test. What those link, the runtime, the tools and the
#              headers go without saying. Without it they run again after any change.
#   SELECT     is pytest's -k, and SUFFIX ends the suite's name.
function(softdpu_add_pytest)
    cmake_parse_arguments(PARSE_ARGV 0 arg "EXTENDED;SANITIZED" "SUFFIX;SELECT" "USES;ENVIRONMENT")
    if((unit_tests_only AND NOT (arg_SANITIZED AND SOFTDPU_SANITIZE MATCHES address)) OR
       (arg_EXTENDED AND NOT SOFTDPU_EXTENDED_TESTS))
        return()
    endif()
    if(arg_SANITIZED)
        add_dependencies(unit_tests ${arg_USES})
    endif()
    find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
    set(environment "SOFTDPU_TEST_BUILD=${PROJECT_BINARY_DIR}" PYTHONDONTWRITEBYTECODE=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
                    ${arg_ENVIRONMENT})
    foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
        cmake_path(ABSOLUTE_PATH file)
        cmake_path(GET file PARENT_PATH folder)
        cmake_path(GET file STEM name)
        string(APPEND name "${arg_SUFFIX}")
        add_test(NAME ${name} COMMAND "${PYTEST}" -q -p no:cacheprovider "-k=${arg_SELECT}" "${file}")
        # They are long, so they start first, and the extended ones before the rest.
        set_tests_properties(${name} PROPERTIES LABELS ${name} ENVIRONMENT "${environment}"
                                                COST $<IF:$<BOOL:${arg_EXTENDED}>,100,10>)
        cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${PROJECT_SOURCE_DIR}]]
            CALL softdpu_list_pytest_inputs ${name} [[${folder}]] ${arg_USES})")
    endforeach()
endfunction()

# softdpu_add_fuzz_test(NAME FILE [PARSER...]): builds FILE and the parsers' sources (below src/) with libFuzzer, as
# tests/bin/NAME, and runs it briefly from a fixed seed.
function(softdpu_add_fuzz_test name file)
    if(NOT SOFTDPU_EXTENDED_TESTS)
        return()
    endif()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${file})  # For clang-tidy.
    target_link_libraries(${name} PRIVATE softdpu_runtime)
    list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/src/")
    add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/tests/support/fuzz.sh" "${PROJECT_BINARY_DIR}" ${name}
                                  "${CMAKE_CURRENT_SOURCE_DIR}/${file}" ${ARGN})
    set_tests_properties(${name} PROPERTIES COST 10)
endfunction()

# The rest runs once every target is known.

# Writes tests/inputs/SUITE. Each further argument is a path or a target; a target that is switched off is left out.
function(softdpu_write_inputs suite)
    set(text "")
    foreach(input IN LISTS ARGN ITEMS "${PROJECT_SOURCE_DIR}/CMakePresets.json"
                  softdpu_runtime softdpu_link_tls softdpu_link_ucx doca_common)
        if(IS_ABSOLUTE "${input}")
            string(APPEND text "${input}\n")
        elseif(TARGET ${input})
            get_target_property(type ${input} TYPE)
            if(type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
                string(APPEND text "$<TARGET_FILE:${input}>\n")
            endif()
        endif()
    endforeach()
    file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/tests/inputs/${suite}" CONTENT "${text}")
endfunction()

# A program depends on what it links and on what `add_dependencies` says that it starts or loads, at any depth.
function(softdpu_list_program_inputs name)
    set(found "")
    set(pending ${name})
    while(pending)
        list(POP_FRONT pending target)
        if(TARGET "${target}" AND NOT target IN_LIST found)
            list(APPEND found ${target})
            get_property(linked TARGET ${target} PROPERTY LINK_LIBRARIES)
            get_property(started TARGET ${target} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
            list(APPEND pending ${linked} ${started})
        endif()
    endwhile()
    softdpu_write_inputs(${name} ${found})
endfunction()

function(softdpu_targets_below folder result)
    get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
    get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
    foreach(child IN LISTS children)
        softdpu_targets_below("${child}" more)
        list(APPEND targets ${more})
    endforeach()
    set(${result} ${targets} PARENT_SCOPE)
endfunction()

# Python tests may also read the manual, run the scripts, and start any of the tools.
function(softdpu_list_pytest_inputs name folder)
    set(targets ${ARGN})
    file(GLOB paths "${PROJECT_SOURCE_DIR}/tests/*.py" "${PROJECT_SOURCE_DIR}/*.md")
    set(others cmake dev docs examples include packaging scripts src/tools)
    if(NOT targets)
        list(APPEND others src tests)
        foreach(top src examples tests)
            softdpu_targets_below("${PROJECT_SOURCE_DIR}/${top}" more)
            list(APPEND targets ${more})
        endforeach()
    endif()
    list(TRANSFORM others PREPEND "${PROJECT_SOURCE_DIR}/")
    string(REPLACE "${PROJECT_SOURCE_DIR}/tests/" "${PROJECT_SOURCE_DIR}/src/" mirror "${folder}")
    softdpu_write_inputs(${name} ${targets} "${folder}" "${mirror}" ${paths} ${others})
endfunction()
