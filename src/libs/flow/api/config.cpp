// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/api/config.hpp"

namespace softdpu::flow {
namespace {

Status copy_element(const doca_flow_ordered_list_element& given, ActionElement& element) {
    SOFTDPU_TRY(check_enum("an element's type", given.type, DOCA_FLOW_ORDERED_LIST_ELEMENT_CRYPTO));
    element.type = given.type;
    if (given.type == DOCA_FLOW_ORDERED_LIST_ELEMENT_ACTIONS)
        return element.copy_actions(given.actions, given.actions_mask, given.action_descs);
    if (given.monitor == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "an ordered list's element is null");
    if (given.type == DOCA_FLOW_ORDERED_LIST_ELEMENT_MONITOR) {
        element.monitor = *given.monitor;
    } else if (given.type == DOCA_FLOW_ORDERED_LIST_ELEMENT_CRYPTO) {
        doca_flow_actions& actions = element.actions.emplace();
        actions.has_crypto_encap = given.crypto->has_crypto_encap;
        actions.crypto_encap = given.crypto->crypto_encap;
        actions.crypto = given.crypto->crypto;
    } else {
        element.actions.emplace().nat64 = *given.nat64;
    }
    return DOCA_SUCCESS;
}

Status check_set_count(size_t count) {
    if (count > 0 && count <= PipeConfig::kMaxActionSets) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the count is {}; it must be from 1 to {}", count,
                PipeConfig::kMaxActionSets);
}

}  // namespace

Status PipeConfig::set_actions(doca_flow_actions* const* sets, doca_flow_actions* const* masks,
                               doca_flow_action_descs* const* descs, size_t count) {
    SOFTDPU_TRY(check_set_count(count));
    std::vector<ActionElement> copies(count);
    for (size_t i = 0; i < count; ++i) {
        const auto own = [i](auto* array) { return array != nullptr ? array[i] : nullptr; };
        SOFTDPU_TRY(copies[i].copy_actions(own(sets), own(masks), own(descs)));
    }
    actions = std::move(copies);
    return DOCA_SUCCESS;
}

Status PipeConfig::set_lists(std::span<doca_flow_ordered_list* const> given) {
    SOFTDPU_TRY(check_set_count(given.size()));
    std::vector<std::vector<ActionElement>> copies;
    for (const doca_flow_ordered_list* list : given) {
        if (list == nullptr || list->idx != copies.size() || list->size > kMaxElements ||
            (list->size > 0 && list->elements == nullptr)) {
            return fail(DOCA_ERROR_INVALID_VALUE, "list {0} must have idx {0}, and at most {1} elements", copies.size(),
                        kMaxElements);
        }
        auto& elements = copies.emplace_back(list->size);
        for (size_t i = 0; i < list->size; ++i) SOFTDPU_TRY(copy_element(list->elements[i], elements[i]));
    }
    lists = std::move(copies);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
