// SPDX-License-Identifier: Apache-2.0
// Creating and closing a pipe, and where it may forward. pipe_entries.cpp has the life cycle of its entries.
#include "libs/flow/engine/pipe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libs/flow/engine/library.hpp"
#include "libs/flow/table/exact_table.hpp"
#include "libs/flow/table/prefix_table.hpp"
#include "libs/flow/table/priority_table.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::flow {

const char* name_of(PipeKind kind) {
    return std::array{
        "basic", "control", "LPM", "ACL", "ordered list", "hash", "connection tracking"}[static_cast<size_t>(kind)];
}

std::string describe(const Port& port) {
    return port.is_representor() ? fmt::format("port {} ({})", port.id, port.nic.name())
                                 : fmt::format("port {}", port.id);
}

std::string describe(const Forward& forward) {
    switch (forward.kind) {
        case Forward::Kind::kDrop:
            return "drop";
        case Forward::Kind::kKernel:
            return "kernel";
        case Forward::Kind::kPort:
            return describe(forward.as<Port>());
        case Forward::Kind::kPipe:
            return forward.as<Pipe>().title;
        case Forward::Kind::kRss:
            return fmt::format("queues {}", fmt::join(forward.as<RssResource>().get().queues, ","));
        default:
            return "default";
    }
}

Pipe::Pipe(Port& port, PipeSpec described)
    : spec(std::move(described)),
      title("pipe " + quote(spec.name)),
      port_(&port),
      writers_(spec.kind == PipeKind::kTracking ? port.all_queues() : port.queue_count()) {
    room_.reset(spec.capacity, writers_.size());
}

Pipe::~Pipe() { delete table(); }

Status Pipe::check_spec() const {
    const bool floods = spec.kind == PipeKind::kHash && (spec.selections & kByFlooding) != 0;
    if (const uint32_t most = floods ? kMaxFlood : kMaxEntries; spec.capacity == 0 || spec.capacity > most)
        return fail(DOCA_ERROR_INVALID_VALUE, "nr_entries is {}; it must be from 1 to {}", spec.capacity, most);
    if (spec.kind != PipeKind::kHash && (spec.controls.states || spec.controls.values))
        return fail(DOCA_ERROR_NOT_SUPPORTED, "only a hash pipe can use resources");
    if (spec.is_resizable && spec.kind != PipeKind::kBasic && spec.kind != PipeKind::kControl)
        return fail(DOCA_ERROR_NOT_SUPPORTED, "only basic and control pipes are resizable");
    if (spec.congestion_level > 100)
        return fail(DOCA_ERROR_INVALID_VALUE, "the congestion level is {}%; it must be at most 100",
                    spec.congestion_level);
    if (const Pipe* other = port_->tracking_pipe(); other != nullptr && spec.kind == PipeKind::kTracking)
        return fail(DOCA_ERROR_ALREADY_EXIST, "{} tracks the connections of port {} already", other->title, port_->id);
    if (!spec.is_root) return DOCA_SUCCESS;
    if (spec.kind == PipeKind::kLpm || spec.kind == PipeKind::kAcl || spec.kind == PipeKind::kOrderedList) {
        return fail(DOCA_ERROR_INVALID_VALUE, "an {} pipe cannot be a root; put a basic or control pipe in front of it",
                    name_of(spec.kind));
    }
    const Pipe* root = port_->root(spec.domain);
    if (root == nullptr) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_ALREADY_EXIST, "{} is the root of this domain of port {} already", root->title, port_->id);
}

std::unique_ptr<Table> Pipe::make_table(const MatchSpec& match) const {
    switch (spec.kind) {
        case PipeKind::kBasic:
            return std::make_unique<ExactTable>(match, spec.is_resizable ? kMaxEntries : spec.capacity,
                                                writers_.size());
        case PipeKind::kTracking: {
            const TrackingSpec& tracking = FlowLibrary::get().spec().tracking;
            return std::make_unique<ConnectionTable>(tracking.sources, tracking.has_ip6, spec.capacity,
                                                     writers_.size());
        }
        case PipeKind::kLpm:
            return std::make_unique<PrefixTable>(match);
        case PipeKind::kOrderedList:
            return std::make_unique<IndexTable>(spec.capacity);
        case PipeKind::kHash: {
            uint32_t bits = 32;
            for (const auto& program : programs_) bits = std::min(bits, program->selector_bits());
            return std::make_unique<HashTable>(match, spec.capacity, spec.selections, bits);
        }
        default:
            return std::make_unique<PriorityTable>(match);
    }
}

void Pipe::lay_out_entries(const Table& table) {
    constexpr size_t kMostInline = 256;
    const auto whole_units = [](size_t size) { return (size + kBlockUnit - 1) / kBlockUnit * kBlockUnit; };
    size_t actions = programs_.empty() ? sizeof(ActionData) : 0;
    for (const auto& program : programs_) {
        if (program->common_data() == nullptr)
            actions = std::max(actions, std::min(program->expected_size(), kMostInline));
    }
    timeout_at_ = whole_units(sizeof(Entry) + table.payload_size());
    actions_at_ = timeout_at_ + (ages ? sizeof(Timeout) : 0);
    entry_size_ = std::max(whole_units(actions_at_ + actions), kCacheLine);
    entries_ = std::make_unique<BlockPool>(entry_size_, this);
}

Status Pipe::compile(const MatchSpec& match, std::vector<ActionSetSpec> action_sets) {
    counts = ages = spec.kind == PipeKind::kControl;
    for (ActionSetSpec& actions : action_sets) {
        counts |= actions.counts || !actions.forward;
        ages |= actions.ages;
        if (std::ranges::count(actions.actions, ActionSpec::Kind::kRecount, &ActionSpec::kind) > 0) hit_counter.share();
        programs_.push_back(std::make_unique<ActionProgram>(std::move(actions), spec.kind == PipeKind::kHash, false));
        SOFTDPU_TRY(programs_.back()->check_size());
        has_own_resources |= programs_.back()->has_own_resources();
    }
    counts |= spec.kind == PipeKind::kTracking;
    notes_use = ages || spec.kind == PipeKind::kTracking;
    if (programs_.size() == 1) common_actions = programs_[0]->common_data();
    if (!programs_.empty() && programs_[0]->spec.forward) common_forward = &*programs_[0]->spec.forward;

    table_ = make_table(match).release();
    SOFTDPU_TRY(table()->layout().check_size());
    if (HashTable* hashed = hash_table()) SOFTDPU_TRY(hashed->attach(spec.controls));
    lay_out_entries(*table());
    const bool reads_entries = counts || ages || common_actions == nullptr;
    table()->set_entry_size(reads_entries || spec.kind == PipeKind::kBasic ? entry_size_ : 0);
    if (table()->differs_by_segment() || std::ranges::any_of(programs_, &ActionProgram::needs_wire_frames))
        require_wire_frames();
    return DOCA_SUCCESS;
}

void Pipe::require_wire_frames() {
    std::call_once(wire_frames_once_, [this] { wire_frames_.emplace(); });
}

void Pipe::close() {
    const std::unique_ptr<Table> table(table_.exchange(nullptr));
    rcu_synchronize();
    entries_->for_each([&](void* block) {
        auto& entry = *static_cast<Entry*>(block);
        if (entry.serial.load(std::memory_order_relaxed) == 0) return;
        entry.serial.store(0, std::memory_order_relaxed);
        if (ages) port_->queue(entry.queue).stop_aging(entry);
        if (entry.is_charged) uncharge(0, entry);
        release_contents(*table, entry);
    });
    entries_.reset();
    miss_.replace(nullptr);
    common_actions = nullptr;
    common_forward = nullptr;
    programs_.clear();
    wire_frames_.reset();
}

std::string Pipe::describe_match() const {
    if (table() == nullptr) return "nothing, as it was destroyed";
    return spec.kind == PipeKind::kControl ? "by entry" : table()->layout().describe(nullptr);
}

Status Pipe::check_queue(uint16_t queue) const {
    if (!spec.excluded_queues.contains(queue)) return port_->check_queue(queue);
    return fail(DOCA_ERROR_INVALID_VALUE, "queue {} is excluded from it", queue);
}

Status Pipe::check_forward(const Forward& forward) const {
    if (forward.kind != Forward::Kind::kPort && forward.kind != Forward::Kind::kPipe) return DOCA_SUCCESS;
    const Pipe* next = forward.kind == Forward::Kind::kPipe ? &forward.as<Pipe>() : nullptr;
    const Port& to = next != nullptr ? next->port() : forward.as<Port>();
    if (port_->mode != Mode::kVnf) {
        if (&to.proxy() == port_.get()) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd leads from the switch of port {} to port {}, which is on another",
                    port_->id, to.id);
    }
    if (&to != port_.get() && !port_->pairs.contains(to.id)) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "fwd leads from port {} to port {}, and doca_flow_port_pair has not paired them that way",
                    port_->id, to.id);
    }
    if (next == nullptr || next->spec.domain == Domain::kEgress ||
        (spec.domain == Domain::kIngress && &to == port_.get()))
        return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE,
                "fwd leads to {}, which only the ingress pipes of its own port, {}, can reach", next->title, to.id);
}

}  // namespace softdpu::flow
