// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <optional>

#include "libs/flow/rule/action.hpp"

namespace softdpu::flow {

/// A copy of doca_flow_action_desc, whose strings belong to the program.
struct ActionDescriptor {
    doca_flow_action_type type = DOCA_FLOW_ACTION_AUTO;
    NamedBits from;  ///< Has no field if the actions struct gives the value.
    NamedBits to;
};

/// One set of actions or one monitor, copied from the program's structs.
struct ActionElement {
    Status copy_actions(const doca_flow_actions* given, const doca_flow_actions* given_mask,
                        const doca_flow_action_descs* descs);

    std::optional<doca_flow_monitor> monitor;
    std::optional<doca_flow_actions> actions;
    std::optional<doca_flow_actions> mask;
    std::vector<ActionDescriptor> descriptors;
};

/// The values that an entry supplies for one ActionElement.
struct EntryValues {
    const doca_flow_monitor* monitor = nullptr;
    const doca_flow_actions* actions = nullptr;
};

/// A pipe's compiled actions and monitors. Each entry instantiates it with values for the changeable fields.
class ActionTemplate {
public:
    /// With `literal`, all ones is a plain value and no field is changeable. The pool must outlive the template.
    Status compile(std::span<const ActionElement> elements, bool literal, ResourcePool& pool);

    /// Whether entries need action lists of their own.
    bool has_changeable_fields() const {
        return std::ranges::any_of(steps_, [](const TemplateAction& step) { return static_cast<bool>(step.bind); });
    }
    /// Builds an entry's actions. Where an element's values have no monitor, an update keeps the one in `before`, which
    /// must come from a template with the same monitors.
    Status instantiate(std::span<const EntryValues> all_values, const ActionList* before,
                       std::vector<Action>& actions) const;
    uint32_t aging_seconds(std::span<const EntryValues> all_values, uint32_t before) const;

    /// The only field that entries set. `bits` is 0 unless there is exactly one, of at most 32 bits.
    struct PathSelector {
        size_t action = 0;
        uint32_t bits = 0;
    };
    PathSelector path_selector() const;

    bool counts = false;  ///< Whether each entry has a counter of its own.
    bool meters = false;  ///< Whether each entry has a meter of its own.

private:
    using Binder = std::function<Status(const EntryValues&, Action&)>;

    struct TemplateAction {
        Action action;
        size_t element;
        /// Empty for a constant action. `required` names the field that entries must give, unless it has a default.
        Binder bind;
        std::string required;
    };

    Status add_monitor(const doca_flow_monitor& monitor);
    Status add_actions(const ActionElement& element);
    Status add_fields(const ActionElement& element);
    void add_descriptor(const ActionDescriptor& descriptor, const FieldView& given);
    void add_push(const doca_flow_push_vlan_action& tag);
    Status add_shared(Action action, ResourcePool::Type type, uint32_t id, const char* required,
                      uint32_t (*id_of)(const EntryValues&));
    template <class Config>
    Status add_encap(Action::Kind kind, const doca_flow_actions& actions, Config doca_flow_actions::* member);
    void add(Action action, Binder bind = {}, std::string required = {});

    ResourcePool* pool_ = nullptr;
    bool literal_ = false;
    size_t element_ = 0;
    std::vector<TemplateAction> steps_;
    uint32_t aging_seconds_ = 0;
    size_t aging_element_ = 0;
};

}  // namespace softdpu::flow
