# A library registers its task types and capabilities in the file manifest.def of its folder, one to a line:
#
#   SOFTDPU_TASK("dma.memcpy")
#       The name in a TaskKind. It is also the task's fault point.
#   SOFTDPU_CAP(kDmaMaxBufSize, "dma", "max_buf_size", kLimit, 1, 1 << 30)
#       Defines Cap::kDmaMaxBufSize, which is dma.max_buf_size in profiles and in doca_caps. The arguments are the members
#       of CapInfo, in src/runtime/device/capability.hpp.
#
# The manifests are compiled into the runtime, since fault lists and profile files are read before any library is loaded,
# and must mean the same in a build that leaves a library out.

# Writes manifests.inc, which includes the manifests of these folders below src/. To make a table from it, define both
# macros and include it.
function(softdpu_collect_manifests)
    set(includes "")
    foreach(folder IN LISTS ARGN)
        string(APPEND includes "#include \"${folder}/manifest.def\"\n")
    endforeach()
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/manifests.inc"
         CONTENT "@includes@#undef SOFTDPU_TASK\n#undef SOFTDPU_CAP\n" @ONLY)
    target_include_directories(softdpu_runtime PUBLIC "${PROJECT_BINARY_DIR}/generated")
endfunction()
