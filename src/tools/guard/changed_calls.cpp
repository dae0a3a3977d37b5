// SPDX-License-Identifier: Apache-2.0
#include "tools/guard/changed_calls.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "runtime/base/text.hpp"

namespace softdpu::tool {
namespace {

/// The lists are glob patterns, separated by spaces.
struct SignatureChange {
    std::string_view release;
    std::string_view calls;        ///< The functions whose arguments changed in `release`.
    std::string_view only_before;  ///< Functions that only earlier releases have.
    std::string_view only_since;   ///< Functions that only `release` and later ones have.
};

constexpr std::string_view kOldFlow =
    "doca_flow_pipe_add_entry doca_flow_pipe_update_entry doca_flow_pipe_rm_entry doca_flow_query_entry";
constexpr std::string_view kNewFlow = "doca_flow_pipe_basic_*_entry";

constexpr SignatureChange kChanges[] = {
    {"2.5",
     "doca_mmap_create doca_buf_inventory_create doca_dma_create doca_compress_create doca_sha_create "
     "doca_ec_create doca_ec_matrix_create doca_rdma_create",
     "doca_workq_* doca_ctx_dev_add doca_mmap_dev_add doca_mmap_populate", "*"},
    {"2.9",
     "doca_rdma_export doca_rdma_connect doca_rdma_task_send*_allocate_init doca_rdma_task_write*_allocate_init "
     "doca_rdma_task_read_allocate_init doca_rdma_task_atomic_*_allocate_init doca_rdma_task_remote_*_allocate_init",
     "doca_workq_*", "doca_rdma_?et_max_num_connections doca_rdma_task_*_rdma_connection"},
    {"3.3",
     "doca_flow_pipe_control_add_entry doca_flow_pipe_hash_add_entry doca_flow_pipe_lpm_*_entry "
     "doca_flow_pipe_acl_*_entry doca_flow_pipe_ordered_list_add_entry",
     kOldFlow, kNewFlow},
};

bool matches_any(std::string_view name, std::string_view patterns) {
    return std::ranges::any_of(split(patterns, " "), [text = std::string(name)](const std::string& pattern) {
        return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
    });
}

std::string_view first_import(const DocaLinkage& binary, std::string_view patterns) {
    for (const ElfSymbol& symbol : binary.imports) {
        if (!symbol.weak && matches_any(symbol.name, patterns)) return symbol.name;
    }
    return {};
}

}  // namespace

std::optional<ChangedCall> changed_call(const DocaLinkage& binary, std::string_view function) {
    if (binary.has_compat_note) return std::nullopt;
    for (const SignatureChange& change : kChanges) {
        if (!matches_any(function, change.calls)) continue;
        const std::string_view old_import = first_import(binary, change.only_before);
        if (!old_import.empty() || first_import(binary, change.only_since).empty())
            return {{change.release, old_import}};
    }
    return std::nullopt;
}

std::string describe_change(std::string_view function, const ChangedCall& change) {
    return fmt::format("{} took other arguments before DOCA {}, and {}", quote(function), change.release,
                       change.old_import.empty()
                           ? "nothing shows that the binary is newer"
                           : fmt::format("the binary is older, since it imports {}", quote(change.old_import)));
}

}  // namespace softdpu::tool
