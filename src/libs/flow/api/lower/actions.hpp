// SPDX-License-Identifier: Apache-2.0
// Lowers DOCA's actions and monitors.
#pragma once

#include <functional>
#include <optional>

#include "libs/flow/action/program.hpp"
#include "libs/flow/api/lower/members.hpp"
#include "libs/flow/api/port.hpp"

namespace softdpu::flow {

/// The most elements of an ordered list.
inline constexpr size_t kMaxElements = 16;

/// A copy of doca_flow_action_desc, whose strings belong to the program.
struct ActionDescriptor {
    doca_flow_action_type type = DOCA_FLOW_ACTION_AUTO;
    NamedBits from;  ///< Has no member if the actions struct gives the value.
    NamedBits to;
};

/// One set of actions or one monitor, copied from the program's structs.
struct ActionElement {
    Status copy_actions(const doca_flow_actions* given, const doca_flow_actions* given_mask,
                        const doca_flow_action_descs* descs);

    std::optional<doca_flow_monitor> monitor;
    std::optional<Extended<doca_flow_actions>> actions;
    std::optional<Extended<doca_flow_actions>> mask;
    std::vector<ActionDescriptor> descriptors;
    /// In an ordered list.
    doca_flow_ordered_list_element_type type = DOCA_FLOW_ORDERED_LIST_ELEMENT_ACTIONS;
    /// Whether it also writes the mark that each connection gives.
    bool marks = false;
};

/// The values that an entry supplies for one ActionElement.
struct EntryValues {
    const doca_flow_crypto_action& cipher() const { return crypto != nullptr ? crypto->crypto : actions->crypto; }
    const doca_flow_crypto_encap_action& envelope() const {
        return crypto != nullptr ? crypto->crypto_encap : actions->crypto_encap;
    }

    const doca_flow_monitor* monitor = nullptr;
    const doca_flow_actions* actions = nullptr;
    /// In place of `actions`, for an ordered list's element of that type.
    const doca_flow_crypto* crypto = nullptr;
    uint32_t mark = 0;
};

/// Describes one set of a pipe's actions and monitors to the engine, and then takes each entry's values for it.
class ActionTemplate {
public:
    /// With `literal`, all ones is a plain value and no field is changeable. The pipe must outlive the template.
    Status lower(std::span<const ActionElement> elements, bool literal, const Pipe& pipe, ActionSetSpec& spec);
    /// Takes the program that was compiled from the spec.
    void bind_to(const ActionProgram& program);
    /// Where an element's values have no monitor, an update keeps the one in `before`, which must come from a template
    /// with the same monitors. It likewise keeps the draft's timeout.
    Status fill(std::span<const EntryValues> all_values, const ActionData* before, ActionDraft& draft) const;
    /// The same for an ordered list. The entry may give its elements in another order than the pipe.
    Status fill_list(const doca_flow_ordered_list& list, const ActionData* before, ActionDraft& draft) const;

    /// Reports the first of an entry's fields that has no effect, or that sets a TTL of 0.
    void review(const doca_flow_actions& entry, const std::string& title) const;

    /// A type that the actions lack, so that fields are ignored, or null.
    const char* missing_type = nullptr;

private:
    using Binder = std::function<Status(const EntryValues& values, size_t action, ActionDraft& draft)>;

    struct Binding {
        size_t action;
        size_t element;
        bool is_monitor;
        /// Names what entries must give, unless it has a default.
        std::string required;
        Binder bind;
    };
    struct ChangeableField {
        size_t action;
        size_t element;
        const Member* member;
    };
    struct WrittenField {
        const Member* member;
        bool is_addend;
        /// Nothing if entries give it.
        std::optional<Bits> constant;
    };
    struct ElementLoader {
        size_t element;
        const char* required;
        Loader<doca_flow_actions> loader;
    };

    Status add_monitor(const doca_flow_monitor& monitor);
    Status add_actions(const ActionElement& element, const doca_flow_actions& actions);
    Status add_fields(const ActionElement& element, const doca_flow_actions& actions);
    void add_descriptor(const ActionDescriptor& descriptor, const StructView& given);
    void add_push(const doca_flow_push_vlan_action& tag);
    Status add_shared(ActionSpec action, ResourceKind kind, uint32_t id, const char* required,
                      uint32_t (*id_of)(const EntryValues&));
    template <class Config>
    Status add_encap(ActionSpec::Kind kind, const doca_flow_actions& actions, Config doca_flow_actions::* member);
    Status add_constant_header(ActionSpec action, const EncapHeader& header);
    /// Adds the crypto actions that come before all others, or with `is_outbound` those that come after.
    Status add_crypto(const doca_flow_actions& actions, bool is_outbound);
    Status add_cipher(const doca_flow_crypto_action& crypto);
    Status add_envelope(const doca_flow_crypto_encap_action& given);
    void add_mark();
    void add(ActionSpec action, Binder bind = {}, std::string required = {});

    // While lowering.
    const Pipe* pipe_ = nullptr;
    size_t element_ = 0;
    ActionSetSpec spec_;
    std::vector<ChangeableField> fields_;

    bool literal_ = false;
    std::vector<doca_flow_ordered_list_element_type> element_types_;
    std::vector<WrittenField> written_;
    std::vector<ElementLoader> loaders_;
    std::vector<Binding> bindings_;
    uint32_t aging_seconds_ = 0;
    size_t aging_element_ = 0;
};

}  // namespace softdpu::flow
