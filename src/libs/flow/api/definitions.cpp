// SPDX-License-Identifier: Apache-2.0
// The entry points by which a program adds members to Flow's match and actions structs.
#include <doca_flow_definitions.h>

#include "libs/flow/api/custom_header.hpp"
#include "libs/flow/api/guard.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::flow {
struct DefinitionsConfig;
struct Definitions;
}  // namespace softdpu::flow
struct doca_flow_definitions_cfg : softdpu::Handle<doca_flow_definitions_cfg, softdpu::flow::DefinitionsConfig> {};
struct doca_flow_definitions : softdpu::Handle<doca_flow_definitions, softdpu::flow::Definitions> {};

namespace softdpu::flow {

struct DefinitionsConfig : doca_flow_definitions_cfg {};

struct Definitions : doca_flow_definitions {
    Status add(std::string_view name, uint32_t offset, uint32_t size);

    std::vector<Member> members;
    mutable std::atomic<bool> was_used{false};
};

Status Definitions::add(std::string_view name, uint32_t offset, uint32_t size) {
    const bool is_match = name.starts_with(kMatchPrefix);
    const std::string_view prefix = is_match ? kMatchPrefix : kActionsPrefix;
    const Field* field = name.starts_with(prefix) ? find_field(name.substr(prefix.size())) : nullptr;
    if (field == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "there is no field {}; names are like {}tunnel.psp.dw6, or begin with {}",
                    quote(name), kMatchPrefix, kActionsPrefix);
    }
    if (!is_match && !field->is_writable()) return fail(DOCA_ERROR_NOT_SUPPORTED, "{} can only be read", field->name);
    if (field->slice.width == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the sampler of {} has no length", field->name);
    if (const uint32_t least = (field->slice.width + 7U) / 8; size < least || size > sizeof(Bits)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the member for {} has {} bytes; it needs from {} to {}", field->name,
                    size, least, sizeof(Bits));
    }
    const size_t first = is_match ? sizeof(doca_flow_match) : sizeof(doca_flow_actions);
    if (const size_t end = first + Extended<doca_flow_match>::kMaxAdded; offset < first || offset > end - size) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the member for {} is at byte {}; it must lie behind DOCA's struct, from byte {} to {}",
                    field->name, offset, first, end);
    }
    const StructView::Part part = is_match ? StructView::kWholeMatch : StructView::kWholeActions;
    for (const Member& other : members) {
        if (other.part != part) continue;
        if (other.field == field) return fail(DOCA_ERROR_ALREADY_EXIST, "{} has a member already", name);
        if (offset < other.offset + other.size && other.offset < offset + size)
            return fail(DOCA_ERROR_INVALID_VALUE, "the members for {} and {} overlap", field->name, other.name());
    }
    members.push_back({field, field->slice, part, static_cast<uint16_t>(offset), static_cast<uint8_t>(size)});
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow

using namespace softdpu;
using namespace softdpu::flow;

doca_error_t doca_flow_definitions_cfg_create(doca_flow_definitions_cfg** cfg) {
    return api(NON_NULL(cfg), [&] { *cfg = new DefinitionsConfig; });
}

doca_error_t doca_flow_definitions_cfg_destroy(doca_flow_definitions_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete &self(cfg); });
}

doca_error_t doca_flow_definitions_create(doca_flow_definitions_cfg* cfg, doca_flow_definitions** definitions) {
    return api(NON_NULL(cfg, definitions), [&] { *definitions = new Definitions; });
}

void doca_flow_definitions_destroy(doca_flow_definitions* definitions) {
    api_void(NON_NULL(definitions), [&] {
        if (!self(definitions).members.empty() && !self(definitions).was_used)
            warn("these definitions were never given to doca_flow_cfg_set_definitions, so rules ignored their members");
        delete &self(definitions);
    });
}

doca_error_t doca_flow_definitions_add_field(doca_flow_definitions* definitions, const char* name, uint32_t offset,
                                             uint32_t size) {
    return locked(NON_NULL(definitions, name),
                  [&](Lock& /*lock*/) { return self(definitions).add(name, offset, size); });
}

doca_error_t doca_flow_cfg_set_definitions(doca_flow_cfg* cfg, const doca_flow_definitions* definitions) {
    return api(NON_NULL(cfg, definitions), [&] {
        self(cfg).defined = self(definitions).members;
        self(definitions).was_used = true;
    });
}
