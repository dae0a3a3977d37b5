// SPDX-License-Identifier: Apache-2.0
// A pipe's actions and monitors, compiled into an action list with gaps that each entry fills.
#pragma once

#include <functional>
#include <optional>

#include "libs/flow/rule/program.hpp"

namespace softdpu::flow {

/// A copy of doca_flow_action_desc, whose strings belong to the program.
struct Descriptor {
    doca_flow_action_type type = DOCA_FLOW_ACTION_AUTO;
    NamedBits from;  ///< Without a field if the actions give the value.
    NamedBits to;
};

/// One set of actions or one monitor, copied from the program's structs.
struct Element {
    Status copy_actions(const doca_flow_actions* given, const doca_flow_actions* given_mask,
                        const doca_flow_action_descs* descs);

    std::optional<doca_flow_monitor> monitor;
    std::optional<doca_flow_actions> actions;
    std::optional<doca_flow_actions> mask;
    std::vector<Descriptor> descriptors;
};

/// What an entry gives for an element.
struct Filling {
    const doca_flow_monitor* monitor = nullptr;
    const doca_flow_actions* actions = nullptr;
};

class Recipe {
public:
    /// With `literal`, all ones is just a value, and there are no gaps. The pool must outlive this.
    Status compile(std::span<const Element> elements, bool literal, ResourcePool& pool);

    /// Whether entries need action lists of their own.
    bool has_gaps() const {
        return std::ranges::any_of(steps_, [](const Step& step) { return static_cast<bool>(step.fill); });
    }
    /// An element whose filling has no monitor gets that of `before`, a list from a recipe with the same monitors.
    Status cook(std::span<const Filling> fillings, const Program* before, std::vector<Action>& actions) const;
    uint32_t aging_seconds(std::span<const Filling> fillings, uint32_t before) const;

    /// The one field that entries set to a value of their own. `bits` is 0 unless there is one, of at most 32.
    struct PathSelector {
        size_t action = 0;
        uint32_t bits = 0;
    };
    PathSelector path_selector() const;

    bool counts = false;  ///< With a counter of the entry's own.
    bool meters = false;  ///< Likewise.

private:
    using Fill = std::function<Status(const Filling&, Action&)>;

    struct Step {
        Action action;
        size_t element;
        /// Or empty. `gap` names what it needs, unless that has a default.
        Fill fill;
        std::string gap;
    };

    Status add_monitor(const doca_flow_monitor& monitor);
    Status add_actions(const Element& element);
    Status add_fields(const Element& element);
    void add_descriptor(const Descriptor& descriptor, const View& given);
    void add_push(const doca_flow_push_vlan_action& tag);
    Status add_shared(Action action, ResourcePool::Type type, uint32_t id, const char* gap,
                      uint32_t (*id_of)(const Filling&));
    template <class Config>
    Status add_prefix(Action::Kind kind, const doca_flow_actions& actions, Config doca_flow_actions::* member);
    void add(Action action, Fill fill = {}, std::string gap = {});

    ResourcePool* pool_ = nullptr;
    bool literal_ = false;
    size_t element_ = 0;
    std::vector<Step> steps_;
    uint32_t aging_seconds_ = 0;
    size_t aging_element_ = 0;
};

}  // namespace softdpu::flow
