// SPDX-License-Identifier: Apache-2.0
// Creating, closing and querying a pipe.
#include "libs/flow/pipe.hpp"

#include <fmt/format.h>

#include "libs/flow/forward.hpp"
#include "libs/flow/port.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::flow {

Pipe::Pipe(const PipeConfig& config)
    : label(config.label),
      context(config.context),
      port_(config.port),
      title_("pipe " + quote(config.name)),
      type_(config.type),
      egress_(config.egress),
      capacity_(config.capacity),
      algorithms_(config.algorithms),
      counts_misses_(config.counts_misses),
      excluded_queues_(config.excluded_queues) {}

Status Pipe::check_config(const PipeConfig& config) const {
    if (type_ == DOCA_FLOW_PIPE_CT) return fail(DOCA_ERROR_NOT_SUPPORTED, "softdpu has no connection tracking");
    const bool floods = type_ == DOCA_FLOW_PIPE_HASH && (algorithms_ & DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING) != 0;
    if (const uint32_t most = floods ? kMaxFlood : kMaxEntries; capacity_ == 0 || capacity_ > most) {
        return fail(DOCA_ERROR_INVALID_VALUE, "nr_entries is {}; it must be from 1 to {}", capacity_, most);
    }
    if (config.is_root && (type_ == DOCA_FLOW_PIPE_LPM || type_ == DOCA_FLOW_PIPE_ORDERED_LIST)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "an LPM or ordered list pipe cannot be a root");
    }
    if (const Pipe* root = port_->root(egress_); config.is_root && root != nullptr) {
        return fail(DOCA_ERROR_ALREADY_EXIST, "{} is the root of this domain of port {} already", root->title(),
                    port_->id);
    }
    if ((type_ == DOCA_FLOW_PIPE_ORDERED_LIST) == config.lists.empty()) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "doca_flow_pipe_cfg_set_ordered_lists is for ordered list pipes, which need it");
    }
    return DOCA_SUCCESS;
}

Status Pipe::compile_match(const PipeConfig& config) {
    const doca_flow_match* match = pointer_to(config.match);
    types_ = HeaderTypes(FieldView(match), FieldView(pointer_to(config.mask)));
    SOFTDPU_TRY(pattern_.read(match, pointer_to(config.mask), false, port_->geneve_options));
    types_.warn_of_ignored_fields(FieldView(match));
    if (type_ == DOCA_FLOW_PIPE_LPM) {
        const auto is_prefix = [&](const Field& field) {
            return field.print == Field::Print::kIp && field.is_in(types_) && field.is_changeable(FieldView(match));
        };
        if (std::ranges::count_if(all_fields(), is_prefix) != 1) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "an LPM pipe's match needs l3_type, and all ones in exactly one IP address");
        }
        const Field& field = *std::ranges::find_if(all_fields(), is_prefix);
        std::erase_if(pattern_.terms, [&](const MatchTerm& term) { return term.field.slice == field.slice; });
        prefix_term_ = pattern_.terms.size();
        pattern_.terms.push_back({field, ones(field.slice.width), 0, MatchTerm::Source::kEntry});
    }
    if (type_ == DOCA_FLOW_PIPE_HASH && (algorithms_ & DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY) != 0 &&
        pattern_.terms.size() != 1) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the identity algorithm needs a mask with one field, and not {}",
                    pattern_.terms.size());
    }
    return matcher_.compile(pattern_);
}

Status Pipe::add_action_set(std::span<const ActionElement> elements) {
    ActionSet& action_set = action_sets_.emplace_back();
    SOFTDPU_TRY(action_set.actions_template.compile(elements, false, port_->pool()));
    if (changeable_forward_ || action_set.actions_template.has_changeable_fields()) return DOCA_SUCCESS;
    action_set.common = std::make_unique<ActionList>(ActionList{{}, forward_});
    return action_set.actions_template.instantiate({}, nullptr, action_set.common->actions);
}

Status Pipe::compile(const PipeConfig& config, const doca_flow_fwd* fwd, const doca_flow_fwd* fwd_miss) {
    SOFTDPU_TRY(check_config(config));
    SOFTDPU_TRY(set_miss(fwd_miss));
    changeable_forward_ = type_ == DOCA_FLOW_PIPE_CONTROL || is_changeable_forward(fwd);
    if (type_ == DOCA_FLOW_PIPE_CONTROL) return attach_resources(config);
    if (fwd != nullptr) fwd_ = *fwd;
    if (!changeable_forward_) SOFTDPU_TRY(make_forward(fwd, *this, forward_));
    SOFTDPU_TRY(compile_match(config));

    for (const auto& list : config.lists) SOFTDPU_TRY(add_action_set(list));
    for (size_t i = 0; config.lists.empty() && i < std::max<size_t>(config.actions.size(), 1); ++i) {
        ActionElement element = i < config.actions.size() ? config.actions[i] : ActionElement();
        element.monitor = config.monitor;
        SOFTDPU_TRY(add_action_set({&element, 1}));
    }
    SOFTDPU_TRY(attach_resources(config));
    if (is_indexed()) {
        indexed_.resize(capacity_);
        claimed_.resize(capacity_);
        if ((algorithms_ & DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_SELECT_ENABLED) != 0) enabled_.resize(capacity_);
    } else if (type_ == DOCA_FLOW_PIPE_BASIC) {
        only_subtable_ = &classifier_.claim(matcher_, capacity_);
    } else {
        std::vector<Slice> addresses;
        for (const MatchTerm& term : pattern_.terms) {
            const Slice slice = term.field.slice;
            if (term.field.print == Field::Print::kIp) addresses.push_back({slice.header, 32, slice.first});
        }
        classifier_.add_prefix_filters(std::move(addresses), capacity_);
    }
    return DOCA_SUCCESS;
}

void Pipe::close() {
    classifier_.hide();
    enabled_count_ = 0;
    for (size_t i = 0; i < indexed_.size(); ++i) {
        if (claimed_[i]) std::atomic_ref<FlowEntry*>(indexed_[i]).store(nullptr);
    }
    miss_.replace(new ActionList{{}, {Forward::Kind::kDrop}});
    rcu_synchronize();
    while (FlowEntry* entry = entries_) {
        entry->subtable = nullptr;
        release_entry(*entry);
        delete entry;
    }
    classifier_.clear();
    action_sets_.clear();
    forward_ = {};
}

Status Pipe::check_queue(uint16_t queue) const {
    if (!excluded_queues_.contains(queue)) return port_->check_queue(queue);
    return fail(DOCA_ERROR_INVALID_VALUE, "queue {} is excluded from it", queue);
}

Status Pipe::set_miss(const doca_flow_fwd* fwd) {
    auto action_list = std::make_unique<ActionList>();
    SOFTDPU_TRY(make_forward(fwd, *this, action_list->forward));
    miss_.replace(action_list.release());
    return DOCA_SUCCESS;
}

Status Pipe::query_misses(doca_flow_resource_query& result) const {
    if (!counts_misses_)
        return fail(DOCA_ERROR_INVALID_VALUE, "it has no miss counter; see doca_flow_pipe_cfg_set_miss_counter");
    misses.query(result);
    return DOCA_SUCCESS;
}

Status Pipe::calculate_hash(const doca_flow_match& match, uint32_t& hash) const {
    if (type_ != DOCA_FLOW_PIPE_HASH) return fail(DOCA_ERROR_INVALID_VALUE, "it is not a hash pipe");
    uint32_t key[kMaxKeyWords]{};
    for (const MatchTerm& term : pattern_.terms)
        matcher_.put(key, term.field.slice, term.field.value(FieldView(&match)));
    hash = static_cast<uint32_t>(hash_key(key, matcher_.size()));
    return DOCA_SUCCESS;
}

std::string Pipe::describe_match(const FlowEntry* entry) const {
    if (entry == nullptr) return type_ == DOCA_FLOW_PIPE_CONTROL ? "by entry" : matcher_.describe(nullptr);
    if (is_indexed()) return fmt::format("index {}", entry->number);
    return entry->subtable->matcher.describe(entry->key()) + (entry->comparisons ? ", and comparisons" : "");
}

}  // namespace softdpu::flow
