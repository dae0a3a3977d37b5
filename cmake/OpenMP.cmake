# What `softdpu cc` needs beside our libomptarget, below lib/softdpu/openmp/: LLVM's libomp and the aarch64 device.
set(openmp_folder "${PROJECT_BINARY_DIR}/lib/softdpu/openmp")

# Copies omp.h and libomp.so.5 for one clang, if there are any. Debian gives clang 22 the libomp.so.5 of 19.
function(softdpu_copy_libomp version)
    set(unpacked "${SOFTDPU_LIBOMP_ROOT}/libomp-${version}/usr/lib/llvm-${version}/lib")
    set(system "/usr/lib/llvm-${version}/lib")
    find_path(headers omp.h PATHS "${unpacked}" "${system}" PATH_SUFFIXES clang/${version}/include
              NO_DEFAULT_PATH NO_CACHE)
    find_file(library libomp.so.5 PATHS "${unpacked}" "${SOFTDPU_LIBOMP_ROOT}/libomp-19/usr/lib/llvm-19/lib" "${system}"
              NO_DEFAULT_PATH NO_CACHE)
    set(found OFF)
    if(headers AND library)
        set(found ON)
        set(folder "${openmp_folder}/llvm-${version}")
        file(GLOB names RELATIVE "${headers}" "${headers}/omp*.h")
        foreach(name IN LISTS names)
            configure_file("${headers}/${name}" "${folder}/include/${name}" COPYONLY)
        endforeach()
        configure_file("${library}" "${folder}/lib/libomp.so.5" COPYONLY)
        file(CREATE_LINK libomp.so.5 "${folder}/lib/libomp.so" SYMBOLIC)
        # A linker script, since through a symbolic link the linker would misread the library's $ORIGIN.
        file(CONFIGURE OUTPUT "${folder}/lib/libomptarget.so" CONTENT "INPUT(libomptarget.so.${version}.1)\n")
        install(DIRECTORY "${folder}" DESTINATION lib/softdpu/openmp)
    endif()
    add_feature_info(libomp-${version} found "softdpu cc with clang ${version} (libomp-${version}-dev, unpacked)")
endfunction()

# Builds the device program with this same project, as a small installation of its own in aarch64/.
function(softdpu_add_aarch64_device)
    include(ExternalProject)
    set(folder "${openmp_folder}/aarch64")
    set(targets softdpu_omp_device)
    set(modules "")
    set(UCX_package ucx)
    set(UCX_libraries libucm.so.0 libucp.so.0 libucs.so.0 libuct.so.0 libnuma.so.1)
    set(TLS_package openssl)
    set(TLS_libraries libssl.so.3 libcrypto.so.3)
    foreach(part UCX TLS)
        set(root "${SOFTDPU_LIBOMP_ROOT}/${${part}_package}-arm64")
        if(NOT SOFTDPU_${part} OR NOT EXISTS "${root}")
            list(APPEND modules -DSOFTDPU_${part}=OFF)
            continue()
        endif()
        string(TOLOWER softdpu_link_${part} target)
        list(APPEND targets ${target})
        list(APPEND modules -DSOFTDPU_${part}=ON "-DSOFTDPU_${part}_ROOT=${root}")
        foreach(name IN LISTS ${part}_libraries)
            configure_file("${root}/usr/lib/aarch64-linux-gnu/${name}" "${folder}/${name}" COPYONLY)
            install(FILES "${folder}/${name}" DESTINATION lib/softdpu/openmp/aarch64)
        endforeach()
    endforeach()
    set(level -O1)
    if(SOFTDPU_QUICK_BUILD)
        set(level -O0)
    endif()
    ExternalProject_Add(softdpu_omp_device_aarch64
        SOURCE_DIR "${PROJECT_SOURCE_DIR}"
        PREFIX "${PROJECT_BINARY_DIR}/aarch64"
        BINARY_DIR "${PROJECT_BINARY_DIR}/aarch64/build"
        CMAKE_ARGS --log-level=WARNING --toolchain "${PROJECT_SOURCE_DIR}/cmake/aarch64-linux-gnu.cmake"
                   -DCMAKE_BUILD_TYPE=Release "-DCMAKE_CXX_FLAGS_RELEASE=${level} -DNDEBUG -Wno-psabi"
                   -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON ${modules}
                   "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
                   "-Dnlohmann_json_DIR=${nlohmann_json_DIR}" "-DCLI11_DIR=${CLI11_DIR}"
        BUILD_COMMAND "${CMAKE_COMMAND}" --build <BINARY_DIR> --target ${targets} --parallel 2
        BUILD_ALWAYS ON
        INSTALL_COMMAND "${CMAKE_COMMAND}" -DFROM=<BINARY_DIR> "-DTO=${folder}"
                        -P "${PROJECT_SOURCE_DIR}/cmake/CopyDevice.cmake")
    install(DIRECTORY "${folder}/lib" DESTINATION lib/softdpu/openmp/aarch64 USE_SOURCE_PERMISSIONS)
endfunction()

softdpu_copy_libomp(19)
softdpu_copy_libomp(22)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    set(arm_libomp "${SOFTDPU_LIBOMP_ROOT}/libomp-19-arm64/usr/lib/llvm-19/lib/libomp.so.5")
    if(EXISTS "${arm_libomp}")
        configure_file("${arm_libomp}" "${openmp_folder}/aarch64/libomp.so.5" COPYONLY)
        install(FILES "${openmp_folder}/aarch64/libomp.so.5" DESTINATION lib/softdpu/openmp/aarch64)
    endif()
    if(NOT SOFTDPU_SANITIZE)
        find_program(SOFTDPU_AARCH64_CXX aarch64-linux-gnu-g++)
        softdpu_optional_part(SOFTDPU_OMP_AARCH64 SOFTDPU_AARCH64_CXX "the aarch64 OpenMP device" g++-aarch64-linux-gnu)
        if(SOFTDPU_OMP_AARCH64)
            softdpu_add_aarch64_device()
        endif()
    endif()
endif()
