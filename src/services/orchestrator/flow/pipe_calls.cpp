// SPDX-License-Identifier: Apache-2.0
// The methods for pipes.
#include <cstring>

#include "runtime/base/owned.hpp"
#include "runtime/base/text_file.hpp"
#include "services/orchestrator/flow/translator.hpp"

namespace softdpu::flow_server {
namespace {

constexpr size_t kMaxActionSets = 256;
/// A client takes replies of 4 MiB by default.
constexpr size_t kMaxDumpSize = 3 << 20;

void set_attributes(doca_flow_pipe_cfg* config, const DocaFlowPipeAttr& from, PipeRecord& record) {
    record.type = same_enum(from.type(), DOCA_FLOW_PIPE_HASH, "the pipe's type");
    record.domain = same_enum(from.domain(), DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS, "domain");
    if (!from.name().empty()) check(doca_flow_pipe_cfg_set_name(config, from.name().c_str()));
    check(doca_flow_pipe_cfg_set_type(config, record.type));
    check(doca_flow_pipe_cfg_set_domain(config, record.domain));
    check(doca_flow_pipe_cfg_set_is_root(config, from.is_root()));
    if (from.nb_flows() != 0) check(doca_flow_pipe_cfg_set_nr_entries(config, from.nb_flows()));
}

void set_match(doca_flow_pipe_cfg* config, const DocaFlowPipeCfg& from, RuleBuilder& builder, PipeRecord& record) {
    if (!from.has_match() && !from.has_match_mask()) return;
    doca_flow_match* match = builder.entry_match(from.match(), record);
    doca_flow_match* mask = builder.match(from.match_mask());
    const int color = from.match().parser_meta().meter_color();
    record.matches_color = (mask != nullptr ? from.match_mask().parser_meta().meter_color() : color) != 0;
    if (record.matches_color) {
        if (color == METER_COLOR_YELLOW || color == METER_COLOR_RED) record.fixed_color = color_of(color);
        std::memset(&match->parser_meta.meter_color, 0xff, 1);
        if (mask != nullptr) std::memset(&mask->parser_meta.meter_color, 0xff, 1);
    }
    check(doca_flow_pipe_cfg_set_match(config, match, mask));
}

template <class Message>
const Message& item_or_absent(const google::protobuf::RepeatedPtrField<Message>& list, int index) {
    return index < list.size() ? list[index] : Message::default_instance();
}

void set_actions(doca_flow_pipe_cfg* config, const DocaFlowPipeCfg& from, RuleBuilder& builder, PipeRecord& record) {
    const int count = std::max(from.actions_size(), from.action_descs_size());
    if (count == 0) return;
    // In 3.3, actions would take the place of the connections' `meta_origin` and `meta_reply`.
    if (record.type == DOCA_FLOW_PIPE_CT) throw_unsupported("actions in a connection tracking pipe over gRPC");
    check_count(count, kMaxActionSets, "actions");
    std::vector<doca_flow_actions*> values;
    std::vector<doca_flow_actions*> masks;
    std::vector<doca_flow_action_descs*> descs;
    for (int i = 0; i < count; ++i) {
        const ActionShape shape = shape_of(item_or_absent(from.actions(), i), item_or_absent(from.action_descs(), i));
        record.shapes.push_back({shape});
        values.push_back(i < from.actions_size() ? builder.actions(from.actions(i), shape)
                                                 : builder.make<doca_flow_actions>());
        masks.push_back(builder.actions(item_or_absent(from.actions_masks(), i), shape));
        descs.push_back(builder.descs(item_or_absent(from.action_descs(), i)));
    }
    check(doca_flow_pipe_cfg_set_actions(config, values.data(), masks.data(), descs.data(), count));
}

void set_lists(doca_flow_pipe_cfg* config, const DocaFlowPipeCfg& from, RuleBuilder& builder, PipeRecord& record) {
    if (from.ordered_lists().empty()) return;
    check_count(from.ordered_lists_size(), kMaxActionSets, "ordered_lists");
    record.shapes.assign(from.ordered_lists_size(), {});
    std::vector<doca_flow_ordered_list*> lists;
    for (const DocaFlowOrderedList& list : from.ordered_lists()) {
        if (list.idx() >= record.shapes.size())
            throw_invalid("a list's idx is {}, and there are {}", list.idx(), record.shapes.size());
        lists.push_back(builder.ordered_list(list, record.shapes[list.idx()]));
    }
    check(doca_flow_pipe_cfg_set_ordered_lists(config, lists.data(), lists.size()));
}

std::string dump(const std::vector<doca_flow_pipe*>& pipes) {
    std::string text(kMaxDumpSize, '\0');
    FILE* file = ::fmemopen(text.data(), text.size(), "w");
    if (file == nullptr) throw std::bad_alloc();
    for (doca_flow_pipe* pipe : pipes) doca_flow_pipe_dump(pipe, file);
    std::fclose(file);
    text.resize(std::strlen(text.c_str()));
    if (text.size() + 1 >= kMaxDumpSize) warn("the dump is cut at the limit of {} bytes", kMaxDumpSize);
    return valid_utf8(text);
}

}  // namespace

void FlowTranslator::create_pipe(const DocaFlowPipeCreateRequest& request, Reply& reply) {
    const DocaFlowPipeCfg& from = request.cfg();
    PipeRecord record;
    record.port_id = ids_.owner_of(from.port_id());
    doca_flow_pipe_cfg* config = nullptr;
    check(doca_flow_pipe_cfg_create(&config, ids_.port(from.port_id()).port));
    const Owned<doca_flow_pipe_cfg, doca_flow_pipe_cfg_destroy> owner(config);
    RuleBuilder builder(ids_);
    set_attributes(config, from.attr(), record);
    check(doca_flow_pipe_cfg_set_miss_counter(config, from.attr().miss_counter() || counts_misses_));
    set_match(config, from, builder, record);
    set_actions(config, from, builder, record);
    set_lists(config, from, builder, record);
    if (from.has_monitor()) check(doca_flow_pipe_cfg_set_monitor(config, builder.monitor(from.monitor())));
    const doca_flow_fwd* forward = builder.forward(request.fwd());
    record.mirror_id = from.monitor().shared_mirror_id();
    if (record.mirror_id != 0) {
        if (record.type == DOCA_FLOW_PIPE_CONTROL || record.type == DOCA_FLOW_PIPE_ORDERED_LIST)
            throw_unsupported("mirrors in control and ordered list pipes");
        if (record.mirror_id != UINT32_MAX) mirrors_.find(record.mirror_id);
        record.forward = request.fwd();
        forward = nullptr;
    }
    check(doca_flow_pipe_create(config, forward, builder.forward(request.fwd_miss()), &record.pipe));
    reply.set_pipe_id(ids_.new_id());
    ids_.pipes.emplace(reply.pipe_id(), std::move(record));
}

void FlowTranslator::on_pipe(doca_flow_pipe*, doca_flow_pipe_status, doca_flow_pipe_op operation, void* context) {
    if (operation != DOCA_FLOW_PIPE_OP_DESTROYED) return;
    instance_->pipe_was_destroyed_ = true;
    if (context != nullptr) *static_cast<doca_flow_pipe**>(context) = nullptr;  // A MirrorRoute's `flood`.
}

void FlowTranslator::destroy_pipe(const DocaFlowPipeDestroyRequest& request, Reply&) {
    pipe_was_destroyed_ = false;
    doca_flow_pipe_destroy(ids_.pipe(request.pipe_id()).pipe);
    if (!pipe_was_destroyed_) check(DOCA_ERROR_IN_USE);
    ids_.erase_pipe(request.pipe_id());
}

void FlowTranslator::flush_pipes(const DocaFlowPort& request, Reply&) {
    doca_flow_port_pipes_flush(ids_.port(request.port_id()).port);
    ids_.erase_pipes_of(request.port_id());
}

void FlowTranslator::dump_pipe(const DocaFlowPipe& request, Reply& reply) {
    reply.set_pipe_dump(dump({ids_.pipe(request.pipe_id()).pipe}));
}

void FlowTranslator::dump_pipes(const DocaFlowPort& request, Reply& reply) {
    ids_.port(request.port_id());
    std::vector<doca_flow_pipe*> pipes;
    for (const auto& [id, record] : ids_.pipes) {
        if (record.port_id == request.port_id()) pipes.push_back(record.pipe);
    }
    reply.set_port_pipes_dump(dump(pipes));
}

void FlowTranslator::query_miss(const DocaFlowPipe& request, Reply& reply) {
    doca_flow_resource_query result{};
    check(doca_flow_resource_query_pipe_miss(ids_.pipe(request.pipe_id()).pipe, &result));
    copy_counter(result, *reply.mutable_query_stats());
}

}  // namespace softdpu::flow_server
