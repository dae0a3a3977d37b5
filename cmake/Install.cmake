# What an installation has beside its programs and libraries, and where it must not go.

# Inside another project, only what that one uses is built, and its installation has nothing of ours.
if(NOT PROJECT_IS_TOP_LEVEL)
    set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
endif()

# Packages.cmake makes a package of each component.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)

# This comes before any file is copied.
install(SCRIPT "${PROJECT_SOURCE_DIR}/cmake/SpareTheSdk.cmake" ALL_COMPONENTS)

install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/cmake" DESTINATION lib)
install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md DESTINATION share/doc/softdpu)
install(DIRECTORY packaging/github DESTINATION share/doc/softdpu/packaging)
install(DIRECTORY docs DESTINATION share/doc/softdpu)

# The licences of the Debian packages whose files we carry.
file(GLOB notices "${SOFTDPU_LIBOMP_ROOT}/libomp-*/usr/share/doc/*/copyright"
                  "${SOFTDPU_LIBOMP_ROOT}/ucx-arm64/usr/share/doc/*/copyright"
                  "${SOFTDPU_LIBOMP_ROOT}/openssl-arm64/usr/share/doc/*/copyright"
                  /usr/share/doc/libcli11-dev/copyright /usr/share/doc/nlohmann-json3-dev/copyright)
foreach(notice IN LISTS notices)
    string(REGEX REPLACE ".*/([^/]+)/copyright" "\\1" package "${notice}")
    install(FILES "${notice}" DESTINATION share/doc/softdpu/licences RENAME "${package}")
endforeach()

find_program(SOFTDPU_PYTHON python3 HINTS /usr/bin)
add_feature_info(man-pages SOFTDPU_PYTHON "man pages and shell completion (python3)")

# softdpu_install_man_pages(COMPONENT PROGRAM...) installs the programs' man pages and shell completion.
function(softdpu_install_man_pages component)
    list(JOIN ARGN " " programs)
    if(SOFTDPU_PYTHON AND NOT CMAKE_CROSSCOMPILING)
        install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
            COMMAND [[${SOFTDPU_PYTHON}]] [[${PROJECT_SOURCE_DIR}/scripts/commands.py]] [[${PROJECT_BINARY_DIR}/bin]]
                    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share\" ${programs})" COMPONENT ${component})
    endif()
endfunction()
softdpu_install_man_pages(core softdpu doca_caps doca_flow_dpa_perf)
if(SOFTDPU_UROM)
    softdpu_install_man_pages(ucx doca_urom_daemon)
endif()
if(SOFTDPU_GRPC)
    softdpu_install_man_pages(grpc doca_flow_grpc doca_grpc doca_grpc_client.py)
endif()

# find_package(softdpu) and FetchContent give the same targets. They are named last, when all are known.
function(softdpu_add_cmake_package)
    get_property(libraries GLOBAL PROPERTY SOFTDPU_DOCA_LIBRARIES)
    set(package_targets "")
    foreach(name IN LISTS libraries ITEMS softdpu_urom_ops softdpu_grpc)
        if(NOT TARGET ${name})
            continue()
        endif()
        add_library(softdpu::${name} ALIAS ${name})
        get_target_property(version ${name} SOVERSION)
        get_target_property(needs ${name} INTERFACE_LINK_LIBRARIES)
        list(FILTER needs INCLUDE REGEX "^doca_")
        list(JOIN needs " " needs)
        string(APPEND package_targets "_softdpu_import(${name} ${version} ${needs})\n")
    endforeach()
    add_executable(softdpu::softdpu ALIAS softdpu)
    set(folder "${PROJECT_BINARY_DIR}/lib/cmake/softdpu")
    configure_file("${PROJECT_SOURCE_DIR}/cmake/softdpuConfig.cmake.in" "${folder}/softdpuConfig.cmake" @ONLY)
    include(CMakePackageConfigHelpers)
    write_basic_package_version_file("${folder}/softdpuConfigVersion.cmake" COMPATIBILITY AnyNewerVersion)
endfunction()
cmake_language(DEFER CALL softdpu_add_cmake_package)
