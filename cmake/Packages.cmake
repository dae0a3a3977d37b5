# Configures CPack for `./dev package`. Each install component becomes a Debian package.
#
# A file is in the component "core" unless its install() names another, or its folder sets
# CMAKE_INSTALL_DEFAULT_COMPONENT_NAME. No package has the component "unpackaged".
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
list(REMOVE_ITEM CPACK_COMPONENTS_ALL unpackaged)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The softdpu project <softdpu@localhost>")
# This is on no search path, so that the packages never stand in for NVIDIA's SDK unasked.
set(CPACK_PACKAGING_INSTALL_PREFIX /usr/lib/softdpu)
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/cmake/FinishPackages.cmake")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_ENABLE_COMPONENT_DEPENDS ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)

set(CPACK_DEBIAN_CORE_PACKAGE_NAME softdpu)
set(CPACK_DEBIAN_CORE_PACKAGE_RECOMMENDS "pkgconf, gcc, libc6-dev")
set(CPACK_DEBIAN_CORE_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/packaging/debian/prerm")
set(CPACK_DEBIAN_CORE_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_OPENMP_PACKAGE_RECOMMENDS "clang-19, clang-tools-19")
set(CPACK_DEBIAN_OPENMP_PACKAGE_SUGGESTS "qemu-user, g++-aarch64-linux-gnu")
set(CPACK_DEBIAN_DPDK_PACKAGE_SUGGESTS libdpdk-dev)
set(CPACK_DEBIAN_GRPC_PACKAGE_DEPENDS "python3, python3-grpcio, python3-protobuf")

include(CPack)

# Further arguments go to cpack_add_component.
function(softdpu_describe_package component summary)
    cpack_add_component(${component} ${ARGN} DESCRIPTION "a BlueField in software: ${summary}
softdpu implements the DOCA C API, so that DOCA programs run on any Linux
machine. It is independent of NVIDIA.")
endfunction()

softdpu_describe_package(core "libraries, headers and tools")
softdpu_describe_package(ucx "the ucx transport, the UROM service and the MPI offload" DEPENDS core)
softdpu_describe_package(openmp "OpenMP offload to the DPU side" DEPENDS core)
softdpu_describe_package(dpdk "the DPDK bridge, and capture files as Flow ports" DEPENDS core)
softdpu_describe_package(grpc "the gRPC orchestrator, its client and the Flow server" DEPENDS core)
