// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/action_template.hpp"

#include <utility>

namespace softdpu::flow {
namespace {

using Kind = Action::Kind;

Status read_descriptor(const doca_flow_action_desc& given, ActionDescriptor& descriptor) {
    SOFTDPU_TRY(check_enum("an action descriptor's type", given.type, DOCA_FLOW_ACTION_COPY));
    descriptor.type = given.type;
    auto [from, to, width] = given.field_op;
    // NVIDIA's upf_accel lowers a TTL without giving a width.
    if (width == 0 && given.type == DOCA_FLOW_ACTION_ADD && from.field_string == nullptr && to.bit_offset == 0) {
        SOFTDPU_TRY(find_bits(to, 1, descriptor.to));
        width = descriptor.to.field->slice.width;
    }
    SOFTDPU_TRY(find_bits(to, width, descriptor.to));
    if (const FieldView::Part part = descriptor.to.field->part;
        part == FieldView::kInner || part == FieldView::kParserPart) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "{} can only be read", descriptor.to.field->name);
    }
    if (given.type == DOCA_FLOW_ACTION_ADD && from.field_string == nullptr) return DOCA_SUCCESS;
    return find_bits(from, width, descriptor.from);
}

Status bind_meter(Action& action, const doca_flow_monitor& pipe, const doca_flow_monitor* entry) {
    const auto& given = (entry != nullptr ? *entry : pipe).non_shared_meter;
    const auto& fixed = pipe.non_shared_meter;
    doca_flow_resource_meter_cfg config{};
    config.limit_type = (fixed.cir == UINT64_MAX ? given : fixed).limit_type;
    config.cir = (fixed.cir == UINT64_MAX ? given : fixed).cir;
    config.cbs = (fixed.cbs == UINT64_MAX ? given : fixed).cbs;
    action.resource = std::make_shared<FlowResource>();
    return action.resource->set_meter(config);
}

}  // namespace

Status ActionElement::copy_actions(const doca_flow_actions* given, const doca_flow_actions* given_mask,
                                   const doca_flow_action_descs* descs) {
    actions = given != nullptr ? *given : doca_flow_actions{};
    if (given_mask != nullptr) mask = *given_mask;
    if (descs == nullptr || descs->nb_action_desc == 0) return DOCA_SUCCESS;
    if (descs->desc_array == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "desc_array is null");
    for (const doca_flow_action_desc& desc : std::span(descs->desc_array, descs->nb_action_desc)) {
        if (number_of(desc.type) != DOCA_FLOW_ACTION_AUTO)
            SOFTDPU_TRY(read_descriptor(desc, descriptors.emplace_back()));
    }
    return DOCA_SUCCESS;
}

void ActionTemplate::add(Action action, Binder bind, std::string required) {
    steps_.push_back({std::move(action), element_, std::move(bind), std::move(required)});
}

Status ActionTemplate::add_shared(Action action, ResourcePool::Type type, uint32_t id, const char* required,
                                  uint32_t (*id_of)(const EntryValues&)) {
    if (id == UINT32_MAX && !literal_) {
        add(
            action,
            [=, pool = pool_](const EntryValues& values, Action& own) {
                return pool->find(type, id_of(values), own.resource);
            },
            required);
        return DOCA_SUCCESS;
    }
    SOFTDPU_TRY(pool_->find(type, id, action.resource));
    add(action);
    return DOCA_SUCCESS;
}

Status ActionTemplate::add_monitor(const doca_flow_monitor& monitor) {
    SOFTDPU_TRY(check_enum("meter_type", monitor.meter_type, DOCA_FLOW_RESOURCE_TYPE_NON_SHARED));
    SOFTDPU_TRY(check_enum("counter_type", monitor.counter_type, DOCA_FLOW_RESOURCE_TYPE_NON_SHARED));
    if (monitor.aging_sec != 0) {
        aging_seconds_ = monitor.aging_sec;
        aging_element_ = element_;
    }
    if (monitor.counter_type == DOCA_FLOW_RESOURCE_TYPE_NON_SHARED && !std::exchange(counts, true) && !steps_.empty()) {
        add({Kind::kRecount});
    }
    if (monitor.counter_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        SOFTDPU_TRY(
            add_shared({Kind::kCount}, DOCA_FLOW_SHARED_RESOURCE_COUNTER, monitor.shared_counter.shared_counter_id,
                       "shared_counter_id",
                       [](const EntryValues& values) { return values.monitor->shared_counter.shared_counter_id; }));
    }
    if (monitor.meter_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        const auto color = std::min<uint8_t>(std::bit_cast<uint8_t>(monitor.shared_meter.meter_init_color),
                                             DOCA_FLOW_METER_COLOR_GREEN);
        return add_shared({.kind = Kind::kMeter, .value = color}, DOCA_FLOW_SHARED_RESOURCE_METER,
                          monitor.shared_meter.shared_meter_id, "shared_meter_id",
                          [](const EntryValues& values) { return values.monitor->shared_meter.shared_meter_id; });
    }
    if (monitor.meter_type == DOCA_FLOW_RESOURCE_TYPE_NON_SHARED) {
        meters = true;
        const bool changeable =
            !literal_ && (monitor.non_shared_meter.cir == UINT64_MAX || monitor.non_shared_meter.cbs == UINT64_MAX);
        add(
            {Kind::kMeter},
            [=](const EntryValues& values, Action& own) { return bind_meter(own, monitor, values.monitor); },
            changeable ? "non_shared_meter" : "");
    }
    return DOCA_SUCCESS;
}

template <class Config>
Status ActionTemplate::add_encap(Kind kind, const doca_flow_actions& actions, Config doca_flow_actions::* member) {
    const Action action{.kind = kind, .resource = std::make_shared<FlowResource>()};
    std::string changeable;
    // Zeros stand in for the entry's values, because all ones could give a layout that no real entry has.
    const Config zeros{};
    SOFTDPU_TRY(action.resource->set_encap_header(actions.*member, changeable, literal_ ? nullptr : &zeros));
    if (literal_ || changeable.empty()) return add(action), DOCA_SUCCESS;
    add(
        {kind},
        [pipe = actions.*member, member](const EntryValues& values, Action& own) {
            std::string ignored;
            own.resource = std::make_shared<FlowResource>();
            return own.resource->set_encap_header(pipe, ignored, &(values.actions->*member));
        },
        (kind == Kind::kEncap ? "encap's " : "decap's ") + changeable);
    return DOCA_SUCCESS;
}

void ActionTemplate::add_descriptor(const ActionDescriptor& descriptor, const FieldView& given) {
    const Field& field = *descriptor.to.field;
    if (descriptor.type == DOCA_FLOW_ACTION_COPY) {
        return add({.kind = Kind::kCopy, .to = descriptor.to.slice, .from = descriptor.from.slice, .field = &field});
    }
    const Bits width = ones(descriptor.to.slice.width);
    const Action action{.kind = Kind::kAdd,
                        .shift = static_cast<uint8_t>(descriptor.to.shift),
                        .to = field.slice,
                        .from = descriptor.from.slice,
                        .field = &field,
                        .value = field.value(given) & width};
    if (literal_ || descriptor.from.field != nullptr || !field.is_changeable(given)) return add(action);
    // All ones may also mean "add -1", so the pipe's value stays unless the entry gives a non-zero one.
    add(action, [&field, width](const EntryValues& values, Action& own) {
        if (const Bits value = field.value(FieldView(values.actions)); value != 0) own.value = value & width;
        return DOCA_SUCCESS;
    });
}

Status ActionTemplate::add_fields(const ActionElement& element) {
    const FieldView given(&*element.actions);
    const FieldView mask(element.mask ? &*element.mask : nullptr);
    const HeaderTypes types(given, mask);
    SOFTDPU_TRY(types.check());
    // A descriptor names its field in full, so its addend counts without a type.
    const auto needs_no_type = [&](const ActionDescriptor& descriptor) {
        return descriptor.from.field == nullptr && !descriptor.to.field->is_in(types);
    };
    if (!literal_ && std::ranges::none_of(element.descriptors, needs_no_type)) types.warn_of_ignored_fields(given);
    for (const Field& field : all_fields()) {
        const auto is_addend = [&](const ActionDescriptor& other) {
            return other.from.field == nullptr && other.to.field == &field;
        };
        if (!field.is_in(types) || std::ranges::any_of(element.descriptors, is_addend)) continue;
        const Bits value = field.value(given);
        const Action action{.to = field.slice,
                            .field = &field,
                            .value = value,
                            .mask = mask.empty() ? ones(value != 0 ? field.slice.width : 0) : field.value(mask)};
        if (action.mask == 0) continue;
        if (literal_ || !field.is_changeable(given)) {
            add(action);
        } else {
            add(
                action,
                [&field](const EntryValues& values, Action& own) {
                    return own.value = field.value(FieldView(values.actions)), DOCA_SUCCESS;
                },
                field.name);
        }
    }
    for (const ActionDescriptor& descriptor : element.descriptors) add_descriptor(descriptor, given);
    return DOCA_SUCCESS;
}

void ActionTemplate::add_push(const doca_flow_push_vlan_action& tag) {
    const auto word_of = [tag](const doca_flow_push_vlan_action& entry) {
        const uint32_t type = be16toh(tag.eth_type == UINT16_MAX ? entry.eth_type : tag.eth_type);
        return (type != 0 ? type : DOCA_FLOW_ETHER_TYPE_VLAN) << 16 |
               be16toh(tag.vlan_hdr.tci == UINT16_MAX ? entry.vlan_hdr.tci : tag.vlan_hdr.tci);
    };
    if (literal_ || (tag.eth_type != UINT16_MAX && tag.vlan_hdr.tci != UINT16_MAX))
        return add({.kind = Kind::kPush, .value = word_of(tag)});
    add(
        {Kind::kPush},
        [=](const EntryValues& values, Action& own) {
            return own.value = word_of(values.actions->push.vlan), DOCA_SUCCESS;
        },
        "push.vlan");
}

Status ActionTemplate::add_actions(const ActionElement& element) {
    const doca_flow_actions& actions = *element.actions;
    if (actions.has_crypto_encap || number_of(actions.crypto.action_type) != 0) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "softdpu has no crypto actions");
    }
    SOFTDPU_TRY(check_enum("decap_type", actions.decap_type, DOCA_FLOW_RESOURCE_TYPE_NON_SHARED));
    SOFTDPU_TRY(check_enum("encap_type", actions.encap_type, DOCA_FLOW_RESOURCE_TYPE_NON_SHARED));
    if (actions.decap_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        SOFTDPU_TRY(add_shared({Kind::kDecap}, DOCA_FLOW_SHARED_RESOURCE_DECAP, actions.shared_decap_id,
                               "shared_decap_id",
                               [](const EntryValues& values) { return values.actions->shared_decap_id; }));
    } else if (actions.decap_type == DOCA_FLOW_RESOURCE_TYPE_NON_SHARED) {
        SOFTDPU_TRY(add_encap(Kind::kDecap, actions, &doca_flow_actions::decap_cfg));
    }
    if (actions.pop_vlan) add({Kind::kPop});
    SOFTDPU_TRY(add_fields(element));
    const uint32_t original = number_of(actions.nat64.original_l3_type);
    if (original > DOCA_FLOW_L3_TYPE_IP6)
        return fail(DOCA_ERROR_INVALID_VALUE, "nat64.original_l3_type is {}; it must be IP4 or IP6", original);
    if (original != 0) add({.kind = Kind::kNat64, .value = original});
    if (actions.has_push) add_push(actions.push.vlan);
    if (actions.encap_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        return add_shared({Kind::kEncap}, DOCA_FLOW_SHARED_RESOURCE_ENCAP, actions.shared_encap_id, "shared_encap_id",
                          [](const EntryValues& values) { return values.actions->shared_encap_id; });
    }
    if (actions.encap_type == DOCA_FLOW_RESOURCE_TYPE_NONE) return DOCA_SUCCESS;
    return add_encap(Kind::kEncap, actions, &doca_flow_actions::encap_cfg);
}

Status ActionTemplate::compile(std::span<const ActionElement> elements, bool literal, ResourcePool& pool) {
    pool_ = &pool;
    literal_ = literal;
    for (const ActionElement& element : elements) {
        if (element.monitor) SOFTDPU_TRY(add_monitor(*element.monitor));
        if (element.actions) SOFTDPU_TRY(add_actions(element));
        ++element_;
    }
    return DOCA_SUCCESS;
}

Status ActionTemplate::instantiate(std::span<const EntryValues> all_values, const ActionList* before,
                                   std::vector<Action>& actions) const {
    actions.reserve(steps_.size());
    for (const TemplateAction& step : steps_) {
        const EntryValues values = step.element < all_values.size() ? all_values[step.element] : EntryValues();
        const bool monitors = step.action.kind == Kind::kCount || step.action.kind == Kind::kMeter;
        if (monitors && values.monitor == nullptr && before != nullptr) {
            actions.push_back(before->actions[actions.size()]);
            continue;
        }
        Action& action = actions.emplace_back(step.action);
        if (!step.required.empty() && (monitors ? values.monitor == nullptr : values.actions == nullptr)) {
            return fail(DOCA_ERROR_INVALID_VALUE, "each entry must give {}, and this one has no {}", step.required,
                        monitors ? "monitor" : "actions");
        }
        if (step.bind) SOFTDPU_TRY(step.bind(values, action));
    }
    return DOCA_SUCCESS;
}

ActionTemplate::PathSelector ActionTemplate::path_selector() const {
    const auto is_changeable = [](const TemplateAction& step) { return step.action.kind == Kind::kSet && step.bind; };
    if (std::ranges::count_if(steps_, is_changeable) != 1) return {};
    const auto step = std::ranges::find_if(steps_, is_changeable);
    return {static_cast<size_t>(step - steps_.begin()), step->action.to.width <= 32 ? step->action.to.width : 0U};
}

uint32_t ActionTemplate::aging_seconds(std::span<const EntryValues> all_values, uint32_t before) const {
    if (literal_ || aging_seconds_ != UINT32_MAX) return aging_seconds_;
    const doca_flow_monitor* monitor =
        aging_element_ < all_values.size() ? all_values[aging_element_].monitor : nullptr;
    return monitor != nullptr ? monitor->aging_sec : before;
}

}  // namespace softdpu::flow
