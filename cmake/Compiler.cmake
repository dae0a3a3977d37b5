# Language levels, warnings and sanitizers for every target.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Most of a file's compile time goes to the headers that it shares with its neighbours.
if(NOT DEFINED CMAKE_UNITY_BUILD)
    set(CMAKE_UNITY_BUILD ON)
    set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
endif()
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release)
elseif(NOT CMAKE_BUILD_TYPE)
    add_compile_options(-O3 -DNDEBUG)  # The type is the other project's to choose.
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_compile_options(-Wthread-safety -Werror=thread-safety)
endif()
if(SOFTDPU_WERROR)
    add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC bug 105329: false reports for `"text" + std::string`.
    add_compile_options(-Wno-restrict)
endif()
if(SOFTDPU_SANITIZE)
    add_compile_options(-fsanitize=${SOFTDPU_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    # clang puts the sanitizers' runtime into the program, and a C program too loads our C++ libraries.
    add_link_options(-fsanitize=${SOFTDPU_SANITIZE} $<$<CXX_COMPILER_ID:Clang>:-fsanitize-link-c++-runtime>
                     $<$<CXX_COMPILER_ID:Clang>:-lstdc++>)
endif()

# softdpu_compile_quickly(TARGET...), for code that is never hot. Optimising CLI11 or gRPC's headers takes most of a
# build's time, and gains nothing.
function(softdpu_compile_quickly)
    foreach(target IN LISTS ARGN)
        target_compile_options(${target} PRIVATE -O0)
    endforeach()
endfunction()
