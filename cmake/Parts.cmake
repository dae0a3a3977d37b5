# The parts that need a heavy dependency. Each is on if that is found; setting it ON makes its absence an error.
# Inside another project, as by FetchContent, each is off until it is asked for.
find_package(PkgConfig QUIET)

# softdpu_optional_part(OPTION FOUND_VARIABLE "what it is" "the packages that turn it on")
function(softdpu_optional_part option found what packages)
    if(PROJECT_IS_TOP_LEVEL)
        set(${option} AUTO CACHE STRING "${what}: ON, OFF or AUTO")
    else()
        set(${option} OFF CACHE STRING "${what}: ON, OFF or AUTO")
    endif()
    if(${option} STREQUAL "AUTO")
        if(${found})
            set(${option} ON)
        else()
            set(${option} OFF)
        endif()
        set(${option} ${${option}} PARENT_SCOPE)
    elseif(${option} AND NOT ${found})
        message(FATAL_ERROR "${option} is on, and needs ${packages}")
    endif()
    add_feature_info(${option} ${option} "${what} (${packages})")
endfunction()

# When cross-compiling, pkg-config would answer for this machine. SOFTDPU_NAME_ROOT names the unpacked packages of the
# other one. The arguments after the name are the libraries to link.
function(softdpu_import_unpacked name)
    set(root "${SOFTDPU_${name}_ROOT}")
    set(triple ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
    if(root)
        set(${name}_FOUND ON PARENT_SCOPE)
        list(TRANSFORM ARGN PREPEND "${root}/usr/lib/${triple}/" OUTPUT_VARIABLE libraries)
        add_library(PkgConfig::${name} INTERFACE IMPORTED)
        target_include_directories(PkgConfig::${name} INTERFACE "${root}/usr/include")
        if(EXISTS "${root}/usr/include/${triple}")
            target_include_directories(PkgConfig::${name} INTERFACE "${root}/usr/include/${triple}")
        endif()
        target_link_libraries(PkgConfig::${name} INTERFACE ${libraries})
    endif()
endfunction()

if(CMAKE_CROSSCOMPILING)
    softdpu_import_unpacked(UCX libucp.so libucs.so)
    softdpu_import_unpacked(TLS libssl.so libcrypto.so)
elseif(PKG_CONFIG_FOUND)
    pkg_check_modules(UCX QUIET IMPORTED_TARGET ucx>=1.13)
    pkg_check_modules(PCAP QUIET IMPORTED_TARGET libpcap>=1.10)
endif()
softdpu_optional_part(SOFTDPU_UCX UCX_FOUND "the ucx transport" "libucx-dev and pkgconf")
if(NOT CMAKE_CROSSCOMPILING)
    softdpu_optional_part(SOFTDPU_UROM UCX_FOUND "the UROM library, service and plugin" "libucx-dev and pkgconf")
    softdpu_optional_part(SOFTDPU_PCAP PCAP_FOUND "capture files as Flow ports" "libpcap-dev and pkgconf")
endif()

if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
    pkg_check_modules(CRYPTO QUIET IMPORTED_TARGET libcrypto>=3.0)
    pkg_check_modules(TLS QUIET IMPORTED_TARGET libssl>=3.0 libcrypto>=3.0)
    pkg_check_modules(COMPRESSORS QUIET IMPORTED_TARGET libdeflate>=1.14 liblz4>=1.9.4 libxxhash)
endif()
softdpu_optional_part(SOFTDPU_TLS TLS_FOUND "links between machines" "libssl-dev and pkgconf")
softdpu_optional_part(SOFTDPU_CRYPTO CRYPTO_FOUND "the SHA and AES-GCM libraries" "libssl-dev and pkgconf")
softdpu_optional_part(SOFTDPU_COMPRESS COMPRESSORS_FOUND "the Compress library"
    "libdeflate-dev, liblz4-dev, libxxhash-dev and pkgconf")

# These two only add speed. The product takes the system's ISA-L, never the tests' copy in .deps.
if(SOFTDPU_COMPRESS)
    pkg_check_modules(IGZIP QUIET IMPORTED_TARGET libisal>=2.30)
    softdpu_optional_part(SOFTDPU_IGZIP IGZIP_FOUND "faster deflate and CRC-32" "libisal-dev")
endif()
if(SOFTDPU_CRYPTO AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    find_library(IPSEC_MB_LIBRARY IPSec_MB)
    find_path(IPSEC_MB_INCLUDE_DIR intel-ipsec-mb.h)
    if(IPSEC_MB_LIBRARY AND IPSEC_MB_INCLUDE_DIR)
        add_library(ipsec_mb UNKNOWN IMPORTED)
        set_target_properties(ipsec_mb PROPERTIES
            IMPORTED_LOCATION "${IPSEC_MB_LIBRARY}"
            INTERFACE_INCLUDE_DIRECTORIES "${IPSEC_MB_INCLUDE_DIR}"
            INTERFACE_COMPILE_DEFINITIONS "SOFTDPU_HAS_IPSEC_MB;NO_COMPAT_IMB_API_053")  # Its old names clash with OpenSSL's.
        set(ipsec_mb_is_whole ON)
    endif()
    softdpu_optional_part(SOFTDPU_IPSEC_MB ipsec_mb_is_whole "faster AES-GCM" "libipsec-mb-dev")
else()
    set(SOFTDPU_IPSEC_MB OFF)  # So that one preset serves every architecture.
endif()

if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
    pkg_check_modules(DPDK QUIET IMPORTED_TARGET libdpdk>=22.11)
endif()
softdpu_optional_part(SOFTDPU_DPDK DPDK_FOUND "the DPDK bridge" "libdpdk-dev and pkgconf")

# softdpu_import_modules(TARGET MODULE...) makes an imported target, and sets TARGET_libs if the modules are found.
# Each question about gRPC takes pkg-config seconds, and pkg_check_modules would ask two dozen.
function(softdpu_import_modules target)
    set(path "$ENV{PKG_CONFIG_PATH}")
    string(REPLACE ":" ";" prefixes "$ENV{CMAKE_PREFIX_PATH}")
    foreach(prefix IN LISTS CMAKE_PREFIX_PATH prefixes)
        foreach(folder lib/${CMAKE_LIBRARY_ARCHITECTURE} lib64 lib share)
            string(APPEND path ":${prefix}/${folder}/pkgconfig")
        endforeach()
    endforeach()
    if(NOT ${target}_libs)
        foreach(question cflags libs)
            execute_process(COMMAND "${CMAKE_COMMAND}" -E env "PKG_CONFIG_PATH=${path}"
                                    "${PKG_CONFIG_EXECUTABLE}" --${question} ${ARGN}
                            OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
            separate_arguments(answer UNIX_COMMAND "${answer}")
            list(FILTER answer EXCLUDE REGEX "^-Wl,--(push|pop)-state")  # CMake may reorder them.
            list(TRANSFORM answer REPLACE "^-I" "-isystem")
            set(${target}_${question} "${answer}" CACHE INTERNAL "")
        endforeach()
    endif()
    add_library(${target} INTERFACE IMPORTED)
    target_compile_options(${target} INTERFACE ${${target}_cflags})
    target_link_libraries(${target} INTERFACE ${${target}_libs})
endfunction()

if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING AND (SOFTDPU_GRPC OR (PROJECT_IS_TOP_LEVEL AND NOT DEFINED SOFTDPU_GRPC)))
    softdpu_import_modules(grpc_libraries "grpc++ >= 1.51" protobuf libssl libcrypto)
    string(REGEX REPLACE "(^|;)-L" "\\1" grpc_folders "${grpc_libraries_libs}")
    find_library(GRPC_REFLECTION grpc++_reflection HINTS ${grpc_folders})
    find_program(PROTOC protoc)
    find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin)
    find_program(GRPC_PYTHON_PLUGIN grpc_python_plugin)
    if(grpc_libraries_libs AND GRPC_REFLECTION AND PROTOC AND GRPC_CPP_PLUGIN AND GRPC_PYTHON_PLUGIN)
        set(grpc_is_whole ON)
    endif()
endif()
softdpu_optional_part(SOFTDPU_GRPC grpc_is_whole "the gRPC orchestrator and the Flow server"
    "libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc, libssl-dev and pkgconf")

# Debian's gRPC is not built for sanitizers. The Flow server's translator needs only protobuf, so it can run under them.
if(SOFTDPU_GRPC OR (SOFTDPU_TESTS AND SOFTDPU_SANITIZE MATCHES address))
    set(SOFTDPU_FLOW_TRANSLATOR ON)
    softdpu_import_modules(protobuf_libraries protobuf)
    find_program(PROTOC protoc REQUIRED)
endif()
