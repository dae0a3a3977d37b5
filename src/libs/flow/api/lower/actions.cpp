// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/api/lower/actions.hpp"

#include <utility>

#include "libs/flow/api/lower/encap.hpp"
#include "libs/flow/api/lower/resources.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::flow {
namespace {

using Kind = ActionSpec::Kind;

Status read_descriptor(const doca_flow_action_desc& given, ActionDescriptor& descriptor) {
    SOFTDPU_TRY(check_enum("an action descriptor's type", given.type, DOCA_FLOW_ACTION_COPY));
    descriptor.type = given.type;
    auto [from, to, width] = given.field_op;
    // NVIDIA's upf_accel lowers a TTL without giving a width.
    if (width == 0 && given.type == DOCA_FLOW_ACTION_ADD && from.field_string == nullptr && to.bit_offset == 0) {
        SOFTDPU_TRY(find_bits(to, 1, StructView::kWholeActions, descriptor.to));
        width = descriptor.to.member->slice.width;
    }
    SOFTDPU_TRY(find_bits(to, width, StructView::kWholeActions, descriptor.to));
    if (!descriptor.to.member->field->is_writable())
        return fail(DOCA_ERROR_NOT_SUPPORTED, "{} can only be read", descriptor.to.member->name());
    if (given.type == DOCA_FLOW_ACTION_ADD && from.field_string == nullptr) return DOCA_SUCCESS;
    return find_bits(from, width, StructView::kWholeActions, descriptor.from);
}

Status make_meter(const doca_flow_monitor& pipe, const doca_flow_monitor* entry, Ref<RefCounted>& made) {
    const auto& given = (entry != nullptr ? *entry : pipe).non_shared_meter;
    const auto& fixed = pipe.non_shared_meter;
    doca_flow_resource_meter_cfg config{};
    config.limit_type = (fixed.cir == UINT64_MAX ? given : fixed).limit_type;
    config.cir = (fixed.cir == UINT64_MAX ? given : fixed).cir;
    config.cbs = (fixed.cbs == UINT64_MAX ? given : fixed).cbs;
    auto* meter = new MeterResource;
    made = Ref<RefCounted>(meter);
    return configure_meter(*meter, config);
}

}  // namespace

Status ActionElement::copy_actions(const doca_flow_actions* given, const doca_flow_actions* given_mask,
                                   const doca_flow_action_descs* descs) {
    actions.emplace(given);
    if (given_mask != nullptr) mask.emplace(given_mask);
    if (descs == nullptr || descs->nb_action_desc == 0) return DOCA_SUCCESS;
    if (descs->desc_array == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "desc_array is null");
    for (const doca_flow_action_desc& desc : std::span(descs->desc_array, descs->nb_action_desc)) {
        if (number_of(desc.type) != DOCA_FLOW_ACTION_AUTO)
            SOFTDPU_TRY(read_descriptor(desc, descriptors.emplace_back()));
    }
    return DOCA_SUCCESS;
}

void ActionTemplate::add(ActionSpec action, Binder bind, std::string required) {
    action.by_entry = static_cast<bool>(bind);
    const bool is_monitor = action.kind == Kind::kCount || action.kind == Kind::kMeter;
    if (bind) bindings_.push_back({spec_.actions.size(), element_, is_monitor, std::move(required), std::move(bind)});
    spec_.actions.push_back(std::move(action));
}

Status ActionTemplate::add_shared(ActionSpec action, ResourceKind kind, uint32_t id, const char* required,
                                  uint32_t (*id_of)(const EntryValues&)) {
    if (id == UINT32_MAX && !literal_) {
        const auto bind = [=, pool = &pipe_->port().pool()](const EntryValues& values, size_t index,
                                                            ActionDraft& draft) {
            RefCounted* resource = nullptr;
            SOFTDPU_TRY(pool->find(kind, id_of(values), resource));
            return draft.set_resource(index, *resource), DOCA_SUCCESS;
        };
        return add(std::move(action), bind, required), DOCA_SUCCESS;
    }
    RefCounted* resource = nullptr;
    SOFTDPU_TRY(pipe_->port().pool().find(kind, id, resource));
    action.resource = Ref(resource);
    return add(std::move(action)), DOCA_SUCCESS;
}

Status ActionTemplate::add_monitor(const doca_flow_monitor& monitor) {
    SOFTDPU_TRY(check_enum("meter_type", monitor.meter_type, DOCA_FLOW_RESOURCE_TYPE_NON_SHARED));
    SOFTDPU_TRY(check_enum("counter_type", monitor.counter_type, DOCA_FLOW_RESOURCE_TYPE_NON_SHARED));
    if (monitor.aging_sec != 0) {
        spec_.ages = true;
        aging_seconds_ = monitor.aging_sec;
        aging_element_ = element_;
    }
    if (monitor.counter_type == DOCA_FLOW_RESOURCE_TYPE_NON_SHARED && !std::exchange(spec_.counts, true) &&
        !spec_.actions.empty())
        add({Kind::kRecount});
    if (monitor.counter_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        SOFTDPU_TRY(
            add_shared({Kind::kCount}, kCounterResource, monitor.shared_counter.shared_counter_id, "shared_counter_id",
                       [](const EntryValues& values) { return values.monitor->shared_counter.shared_counter_id; }));
    }
    if (monitor.meter_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        const auto color = std::min<uint8_t>(std::bit_cast<uint8_t>(monitor.shared_meter.meter_init_color), kGreen);
        return add_shared({.kind = Kind::kMeter, .value = color}, kMeterResource, monitor.shared_meter.shared_meter_id,
                          "shared_meter_id",
                          [](const EntryValues& values) { return values.monitor->shared_meter.shared_meter_id; });
    }
    if (monitor.meter_type == DOCA_FLOW_RESOURCE_TYPE_NON_SHARED) {
        spec_.meters = true;
        const bool changeable =
            !literal_ && (monitor.non_shared_meter.cir == UINT64_MAX || monitor.non_shared_meter.cbs == UINT64_MAX);
        const auto bind = [monitor](const EntryValues& values, size_t index, ActionDraft& draft) {
            Ref<RefCounted> meter;
            SOFTDPU_TRY(make_meter(monitor, values.monitor, meter));
            return draft.set_resource(index, *meter), DOCA_SUCCESS;
        };
        add({Kind::kMeter}, bind, changeable ? "non_shared_meter" : "");
    }
    return DOCA_SUCCESS;
}

Status ActionTemplate::add_constant_header(ActionSpec action, const EncapHeader& header) {
    check_ttl(header);
    auto* resource = new EncapResource;
    action.resource = Ref<RefCounted>(resource);
    add(std::move(action));
    return resource->configure([&](EncapHeader& made) { return made = header, DOCA_SUCCESS; });
}

template <class Config>
Status ActionTemplate::add_encap(Kind kind, const doca_flow_actions& actions, Config doca_flow_actions::* member) {
    EncapHeader header;
    const char* changeable = nullptr;
    // Zeros stand in for the entry's values, because all ones could give a layout that no real entry has.
    Config zeros;
    std::memset(&zeros, 0, sizeof(zeros));
    SOFTDPU_TRY(build_encap_header(actions.*member, literal_ ? nullptr : &zeros, header, changeable));
    if (literal_ || changeable == nullptr) return add_constant_header({kind}, header);
    const auto bind = [pipe = actions.*member, member, has_reported = std::make_shared<std::atomic<bool>>()](
                          const EntryValues& values, size_t index, ActionDraft& draft) {
        EncapHeader own;
        const char* ignored = nullptr;
        SOFTDPU_TRY(build_encap_header(pipe, &(values.actions->*member), own, ignored));
        if (!*has_reported && check_ttl(own)) *has_reported = true;
        return draft.set_header(index, own), DOCA_SUCCESS;
    };
    add({.kind = kind, .value = header.used_size(), .has_own_header = true}, bind,
        std::string(kind == Kind::kEncap ? "encap's " : "decap's ") + changeable);
    return DOCA_SUCCESS;
}

void ActionTemplate::add_descriptor(const ActionDescriptor& descriptor, const StructView& given) {
    const Member& member = *descriptor.to.member;
    if (descriptor.type == DOCA_FLOW_ACTION_COPY)
        return add(
            {.kind = Kind::kCopy, .to = descriptor.to.slice, .from = descriptor.from.slice, .field = member.field});
    const Bits width = ones(descriptor.to.slice.width);
    const Bits addend = member.value(given) & width;
    const ActionSpec action{.kind = Kind::kAdd,
                            .shift = static_cast<uint8_t>(descriptor.to.shift),
                            .to = member.slice,
                            .from = descriptor.from.slice,
                            .field = member.field,
                            .value = addend};
    if (literal_ || descriptor.from.member != nullptr || !member.is_changeable(given)) return add(action);
    // All ones may also mean "add -1", so the pipe's value stays unless the entry gives a non-zero one.
    add(action, [&member, width, addend](const EntryValues& values, size_t index, ActionDraft& draft) {
        const Bits value = member.value(StructView(values.actions));
        return draft.set_value(index, value != 0 ? value & width : addend), DOCA_SUCCESS;
    });
}

Status ActionTemplate::add_fields(const ActionElement& element, const doca_flow_actions& actions) {
    const StructView given(&actions);
    const StructView mask(element.mask ? &*element.mask : nullptr);
    const HeaderTypes types(given, mask);
    SOFTDPU_TRY(types.check());
    const auto is_addend = [&](const Member& member) {
        return std::ranges::any_of(element.descriptors, [&](const ActionDescriptor& descriptor) {
            return descriptor.from.member == nullptr && descriptor.to.member == &member;
        });
    };
    Extended<doca_flow_actions> to_set(&actions);
    for (const Member& member : all_members()) {
        if (is_addend(member)) {
            written_.push_back({&member, true, {}});
            // A descriptor names its field in full, so its addend counts without a type.
            auto* part = static_cast<uint8_t*>(const_cast<void*>(StructView(&to_set).parts[member.part]));
            if (part != nullptr) std::fill_n(part + member.offset, member.size, 0);
            continue;
        }
        if (!member.is_in(types)) continue;
        const Bits value = member.value(given);
        const Bits bits = mask.empty() ? ones(value != 0 ? member.slice.width : 0) : member.value(mask);
        if (bits == 0) continue;
        const bool by_entry = !literal_ && member.is_changeable(given);
        written_.push_back({&member, false, by_entry ? std::nullopt : std::optional(value)});
        if (by_entry) fields_.push_back({spec_.actions.size(), element_, &member});
        spec_.actions.push_back(
            {.by_entry = by_entry, .to = member.slice, .field = member.field, .value = value, .mask = bits});
    }
    if (missing_type == nullptr) missing_type = types.find_missing(StructView(&to_set));
    for (const ActionDescriptor& descriptor : element.descriptors) add_descriptor(descriptor, given);
    return DOCA_SUCCESS;
}

void ActionTemplate::add_push(const doca_flow_push_vlan_action& tag) {
    const auto word_of = [tag](const doca_flow_push_vlan_action& entry) {
        const uint32_t type = be16toh(tag.eth_type == UINT16_MAX ? entry.eth_type : tag.eth_type);
        return (type != 0 ? type : kTypeVlan) << 16 |
               be16toh(tag.vlan_hdr.tci == UINT16_MAX ? entry.vlan_hdr.tci : tag.vlan_hdr.tci);
    };
    if (literal_ || (tag.eth_type != UINT16_MAX && tag.vlan_hdr.tci != UINT16_MAX))
        return add({.kind = Kind::kPush, .value = word_of(tag)});
    const auto bind = [=](const EntryValues& values, size_t index, ActionDraft& draft) {
        return draft.set_value(index, word_of(values.actions->push.vlan)), DOCA_SUCCESS;
    };
    add({Kind::kPush}, bind, "push.vlan");
}

Status ActionTemplate::add_actions(const ActionElement& element, const doca_flow_actions& actions) {
    SOFTDPU_TRY(add_crypto(actions, false));
    SOFTDPU_TRY(check_enum("decap_type", actions.decap_type, DOCA_FLOW_RESOURCE_TYPE_NON_SHARED));
    SOFTDPU_TRY(check_enum("encap_type", actions.encap_type, DOCA_FLOW_RESOURCE_TYPE_NON_SHARED));
    if (actions.decap_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        SOFTDPU_TRY(add_shared({Kind::kDecap}, kDecapResource, actions.shared_decap_id, "shared_decap_id",
                               [](const EntryValues& values) { return values.actions->shared_decap_id; }));
    } else if (actions.decap_type == DOCA_FLOW_RESOURCE_TYPE_NON_SHARED) {
        SOFTDPU_TRY(add_encap(Kind::kDecap, actions, &doca_flow_actions::decap_cfg));
    }
    if (actions.pop_vlan) add({Kind::kPop});
    SOFTDPU_TRY(add_fields(element, actions));
    const uint32_t original = number_of(actions.nat64.original_l3_type);
    if (original > DOCA_FLOW_L3_TYPE_IP6)
        return fail(DOCA_ERROR_INVALID_VALUE, "nat64.original_l3_type is {}; it must be IP4 or IP6", original);
    if (original != 0) add({.kind = Kind::kNat64, .value = original == DOCA_FLOW_L3_TYPE_IP4 ? 1U : 0U});
    if (actions.has_push) add_push(actions.push.vlan);
    if (actions.encap_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        SOFTDPU_TRY(add_shared({Kind::kEncap}, kEncapResource, actions.shared_encap_id, "shared_encap_id",
                               [](const EntryValues& values) { return values.actions->shared_encap_id; }));
    } else if (actions.encap_type == DOCA_FLOW_RESOURCE_TYPE_NON_SHARED) {
        SOFTDPU_TRY(add_encap(Kind::kEncap, actions, &doca_flow_actions::encap_cfg));
    }
    return add_crypto(actions, true);
}

void ActionTemplate::add_mark() {
    const Field* field = find_field("meta.mark");
    add({.to = field->slice, .field = field, .mask = ones(field->slice.width)},
        [](const EntryValues& values, size_t index, ActionDraft& draft) {
            return draft.set_value(index, values.mark), DOCA_SUCCESS;
        });
}

Status ActionTemplate::lower(std::span<const ActionElement> elements, bool literal, const Pipe& pipe,
                             ActionSetSpec& spec) {
    pipe_ = &pipe;
    literal_ = literal;
    for (const ActionElement& element : elements) {
        if (element.monitor) SOFTDPU_TRY(add_monitor(*element.monitor));
        if (element.actions) SOFTDPU_TRY(add_actions(element, *element.actions));
        if (element.marks) add_mark();
        element_types_.push_back(element.type);
        ++element_;
    }
    spec = std::move(spec_);
    return DOCA_SUCCESS;
}

void ActionTemplate::bind_to(const ActionProgram& program) {
    for (const auto& [action, element, member] : std::exchange(fields_, {})) {
        const std::vector<Piece>& pieces = program.parameter(action).pieces;
        if (pieces.empty()) {
            const auto bind = [own = member](const EntryValues& values, size_t index, ActionDraft& draft) {
                return draft.set_value(index, own->value(StructView(values.actions))), DOCA_SUCCESS;
            };
            bindings_.push_back({action, element, false, member->name(), bind});
            continue;
        }
        if (loaders_.empty() || loaders_.back().element != element) loaders_.push_back({element, member->name(), {}});
        loaders_.back().loader.add(*member, pieces);
    }
}

void ActionTemplate::review(const doca_flow_actions& entry, const std::string& title) const {
    const StructView given(&entry);
    bool is_needed =
        std::ranges::any_of(bindings_, [](const Binding& each) { return !each.is_monitor && !each.required.empty(); });
    for (const auto& [member, is_addend, constant] : written_) {
        if (constant || is_addend) continue;
        is_needed = true;
        if ((member->slice == Slice{kIp4, 8, 64} || member->slice == Slice{kIp6, 8, 56}) && member->value(given) == 0) {
            return diag::report(diag::Rule::kFlowZeroTtl, {},
                                "an entry of {} sets {} to 0; to lower it, give the pipe an ADD descriptor", title,
                                member->name());
        }
    }
    // A program may fill in what the pipe asks for and leave the rest uninitialised, as NVIDIA's upf_accel does.
    if (is_needed) return;
    for (const auto& [member, is_addend, constant] : written_) {
        const Bits value = member->value(given);
        if (constant && value != 0 && value != constant && !member->is_changeable(given)) {
            return diag::report(diag::Rule::kFlowFieldIgnored, {},
                                "an entry sets {}, for which {} has another constant", member->name(), title);
        }
    }
    // Members of a union share bytes, and an entry need not name its types.
    const HeaderTypes types(given);
    for (const Member& member : all_members()) {
        const auto overlaps = [&](const WrittenField& field) {
            return field.member->part == member.part && field.member->offset < member.offset + member.size &&
                   member.offset < field.member->offset + field.member->size;
        };
        if (member.is_in(types) && member.value(given) != 0 && std::ranges::none_of(written_, overlaps)) {
            return diag::report(diag::Rule::kFlowFieldIgnored, {},
                                "an entry sets {}, which is not among the actions of {}", member.name(), title);
        }
    }
}

Status ActionTemplate::fill_list(const doca_flow_ordered_list& list, const ActionData* before,
                                 ActionDraft& draft) const {
    const std::span given(list.elements, std::min<size_t>(list.size, kMaxElements));
    EntryValues all_values[kMaxElements];
    for (size_t i = 0; i < element_types_.size(); ++i) {
        const uint32_t type = element_types_[i];
        const auto is_it = [&](const doca_flow_ordered_list_element& each) { return number_of(each.type) == type; };
        const auto own = i < given.size() && is_it(given[i]) ? given.begin() + static_cast<ptrdiff_t>(i)
                                                             : std::ranges::find_if(given, is_it);
        if (own == given.end()) continue;
        if (type == DOCA_FLOW_ORDERED_LIST_ELEMENT_MONITOR) all_values[i].monitor = own->monitor;
        if (type == DOCA_FLOW_ORDERED_LIST_ELEMENT_ACTIONS) all_values[i].actions = own->actions;
        if (type == DOCA_FLOW_ORDERED_LIST_ELEMENT_CRYPTO) all_values[i].crypto = own->crypto;
    }
    return fill(all_values, before, draft);
}

Status ActionTemplate::fill(std::span<const EntryValues> all_values, const ActionData* before,
                            ActionDraft& draft) const {
    const auto values_of = [&](size_t element) {
        return element < all_values.size() ? all_values[element] : EntryValues();
    };
    const auto fail_lacking = [](std::string_view required, const char* argument) {
        return fail(DOCA_ERROR_INVALID_VALUE, "each entry must give {}, and this one has no {}", required, argument);
    };
    for (const auto& [element, required, loader] : loaders_) {
        const doca_flow_actions* actions = values_of(element).actions;
        if (actions == nullptr) return fail_lacking(required, "actions");
        loader.load(*actions, draft.data().words());
    }
    for (const Binding& binding : bindings_) {
        const EntryValues values = values_of(binding.element);
        const bool is_given =
            binding.is_monitor ? values.monitor != nullptr : values.actions != nullptr || values.crypto != nullptr;
        if (!is_given && binding.is_monitor && before != nullptr) {
            draft.keep_resource(binding.action, *before);
        } else if (!is_given && !binding.required.empty()) {
            return fail_lacking(binding.required, binding.is_monitor ? "monitor" : "actions");
        } else {
            SOFTDPU_TRY(binding.bind(values, binding.action, draft));
        }
    }
    if (literal_ || aging_seconds_ != UINT32_MAX) {
        draft.aging_seconds = aging_seconds_;
    } else if (const doca_flow_monitor* monitor = values_of(aging_element_).monitor) {
        draft.aging_seconds = monitor->aging_sec;
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
