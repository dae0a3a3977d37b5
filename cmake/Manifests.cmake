# A library registers its task types and capabilities in the file manifest.def of its folder, one to a line:
#
#   SOFTDPU_TASK("dma.memcpy")
#       The name in a TaskKind. It is also the task's fault point.
#   SOFTDPU_FAULT_POINT("urom.fabric", "drop")
#       Another fault point, and its one action. The library passes it with diag::pass_fault_point.
#   SOFTDPU_CAP(kDmaMaxBufSize, "dma", "max_buf_size", kLimit, 1, 1 << 30)
#       Defines Cap::kDmaMaxBufSize, which is dma.max_buf_size in profiles and in doca_caps. The arguments are the members
#       of CapInfo, in src/runtime/device/capability.hpp.
#
# The manifests are compiled into the runtime, since fault lists and profile files are read before any library is loaded,
# and must mean the same in a build that leaves a library out.

# Writes manifests.inc, which includes the manifests of these folders below src/. To make a table from it, define the
# macros that you need and include it.
function(softdpu_collect_manifests)
    set(includes "")
    set(ending "")
    foreach(macro SOFTDPU_TASK SOFTDPU_FAULT_POINT SOFTDPU_CAP)
        string(APPEND includes "#ifndef ${macro}\n#define ${macro}(...)\n#endif\n")
        string(APPEND ending "#undef ${macro}\n")
    endforeach()
    foreach(folder IN LISTS ARGN)
        string(APPEND includes "#include \"${folder}/manifest.def\"\n")
    endforeach()
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/manifests.inc" CONTENT "@includes@@ending@" @ONLY)
    target_include_directories(softdpu_runtime PUBLIC "${PROJECT_BINARY_DIR}/generated")
endfunction()
