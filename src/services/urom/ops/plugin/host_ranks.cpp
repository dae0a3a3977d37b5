// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/host_ranks.hpp"

#include <numeric>

namespace softdpu::urom::ops {
namespace {

template <class T>
T decode_front(link::Bytes bytes, const char* what) {
    return decode<T>(bytes.first(std::min(bytes.size(), sizeof(T))), what);
}

template <class T>
std::vector<T> decode_list(link::Bytes bytes, size_t count) {
    if (bytes.size() != count * sizeof(T)) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the arguments have {} bytes in place of {}", bytes.size(),
                    count * sizeof(T));
    }
    std::vector<T> list(count);
    std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(list.data()));
    return list;
}

}  // namespace

void HostRanks::execute(uint64_t context, link::Bytes bytes) {
    const auto opcode = decode_front<Opcode>(bytes, "the command");
    if (opcode > Opcode::kArguments) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "there is no command {}", static_cast<uint32_t>(opcode));
    }
    if (opcode == Opcode::kArguments) {
        collect_arguments(bytes);
        return reply_(context, DOCA_SUCCESS, {});
    }
    const auto command = decode_front<OpCommand>(bytes, "the command");
    link::Bytes arguments = bytes.subspan(sizeof(command));
    std::vector<uint8_t> whole;
    if (command.earlier_arguments != 0) {
        whole = decode_list<uint8_t>(std::exchange(arguments_, {}), command.earlier_arguments);
        whole.insert(whole.end(), arguments.begin(), arguments.end());
        arguments = whole;
    }

    const bool sets_up = opcode == Opcode::kAttach || opcode == Opcode::kJoin;
    const auto found = ranks_.find(opcode == Opcode::kJoinSubgroup ? 0 : command.group);
    if (sets_up ? !ranks_.empty() : found == ranks_.end() && opcode != Opcode::kMap) {
        throw Error(DOCA_ERROR_BAD_STATE, "this connection is {} a group", sets_up ? "already in" : "not in");
    }
    switch (opcode) {
        case Opcode::kAttach:
            if (memory_.buffer_count() == SOFTDPU_UROM_MAX_BUFFERS) {
                throw Error(DOCA_ERROR_FULL, "a rank starts with at most {} buffers", SOFTDPU_UROM_MAX_BUFFERS);
            }
            attach(command, arguments);
            break;
        case Opcode::kJoin:
            join(decode<JoinArguments>(arguments, "the join"));
            return reply_(context, DOCA_SUCCESS, link::bytes_of(ranks_.at(0).exposed()));
        case Opcode::kJoinSubgroup:
            join_subgroup(command, arguments);
            break;
        case Opcode::kAttachAll:
            memory_.attach_everything(arguments);
            break;
        case Opcode::kMap:
            memory_.map(decode<BufferKey>(arguments, "the allocation's key"));
            break;
        case Opcode::kUnmap:
            memory_.unmap(command.source);
            break;
        case Opcode::kCounters:
            return reply_(context, DOCA_SUCCESS, link::bytes_of(found->second.counters()));
        case Opcode::kLeave:
            if (command.group == 0 && ranks_.size() > 1) throw Error(DOCA_ERROR_IN_USE, "the group has subgroups");
            awake_.insert(command.group);
            return found->second.leave(context);
        default:
            awake_.insert(command.group);
            return submit(found->second, {context, command}, arguments);
    }
    reply_(context, DOCA_SUCCESS, {});
}

void HostRanks::collect_arguments(link::Bytes bytes) {
    const auto command = decode_front<ArgumentsCommand>(bytes, "the command");
    const link::Bytes piece = bytes.subspan(sizeof(command));
    if (command.offset == 0) arguments_.clear();
    if (command.offset != arguments_.size() || arguments_.size() + piece.size() > kMaxArgumentsSize) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the arguments are out of order, or over {} bytes", kMaxArgumentsSize);
    }
    arguments_.insert(arguments_.end(), piece.begin(), piece.end());
}

void HostRanks::attach(const OpCommand& command, link::Bytes arguments) {
    const auto key = decode_front<BufferKey>(arguments, "the buffer's key");
    const link::Bytes descriptor = arguments.subspan(sizeof(key));
    if (descriptor.empty() && (key.length == 0 || memory_.has_everything())) return;
    memory_.attach(command.group, command.buffer, key, descriptor);
}

void HostRanks::submit(GroupRank& rank, PendingOp pending, link::Bytes arguments) {
    const OpCommand operation = pending.operation;
    try {
        if (operation.opcode == Opcode::kAddBuffer) {
            attach(operation, arguments);
            pending.key = decode_front<BufferKey>(arguments, "the buffer's key");
        } else {
            const size_t lists = operation.opcode == Opcode::kAlltoallv ? 2 : operation.opcode == Opcode::kAllgatherv;
            pending.parts = decode_list<softdpu_urom_part>(arguments, lists * rank.size());
        }
        rank.submit(std::move(pending));
    } catch (const Error& refusal) {
        if (is_collective(operation.opcode)) rank.count_refused(operation, refusal);
        throw;
    }
}

void HostRanks::join(const JoinArguments& join) {
    if (join.rank >= join.size || join.size > SOFTDPU_UROM_MAX_RANKS) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "there is no rank {} of {}", join.rank, join.size);
    }
    transport_.check_peers_alive();
    endpoints_.clear();
    GroupBuffers::Keys keys;
    for (uint32_t rank = 0; rank < join.size; ++rank) {
        auto [address, of_rank] = look_up_(rank);
        endpoints_.push_back(transport_.endpoint(address));
        keys.push_back(std::move(of_rank));
    }
    if (memory_.buffer_count() != keys[join.rank].size()) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the host attached {} buffers, and its domain has {}",
                    memory_.buffer_count(), keys[join.rank].size());
    }
    join_ = join;
    memory_.rank = join.rank;
    Membership membership{join, 0, std::vector<uint32_t>(join.size)};
    std::iota(membership.members.begin(), membership.members.end(), 0);
    add_rank(0, membership, keys);
}

void HostRanks::join_subgroup(const OpCommand& command, link::Bytes arguments) {
    if (loss_) throw Error(*loss_);
    const uint64_t id = command.operand;
    if (ranks_.contains(command.group) || numbers_.contains(id) || std::ranges::count(left_ids_, id) > 0) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the id {} is 0, or this rank has used it before", id);
    }
    Membership membership{join_, id, decode_list<uint32_t>(arguments, arguments.size() / sizeof(uint32_t))};
    std::vector<bool> is_listed(join_.size);
    for (const uint32_t member : membership.members) {
        if (member >= join_.size || is_listed[member]) {
            throw Error(DOCA_ERROR_INVALID_VALUE, "rank {} is listed twice, or is not in a group of {}", member,
                        join_.size);
        }
        is_listed[member] = true;
    }
    if (!is_listed[join_.rank]) throw Error(DOCA_ERROR_INVALID_VALUE, "the list lacks this rank, {}", join_.rank);
    membership.join.size = static_cast<uint32_t>(membership.members.size());
    membership.join.rank =
        static_cast<uint32_t>(std::ranges::find(membership.members, join_.rank) - membership.members.begin());
    add_rank(command.group, membership, GroupBuffers::Keys(membership.join.size));
    if (auto early = early_.extract(id)) {
        for (AmMessage& message : early.mapped()) deliver(std::move(message));
    }
}

void HostRanks::add_rank(uint32_t number, const Membership& membership, const GroupBuffers::Keys& keys) {
    ranks_.try_emplace(number, Communicator(transport_, membership, endpoints_), GroupBuffers(keys), memory_, reply_);
    numbers_[membership.subgroup] = number;
}

void HostRanks::remove_rank(uint32_t number) {
    const uint64_t id = ranks_.at(number).subgroup();
    numbers_.erase(id);
    ranks_.erase(number);
    memory_.detach_all_of(number);
    left_ids_.push_back(id);
    if (left_ids_.size() > kRememberedIds) left_ids_.pop_front();
    if (number == 0) early_.clear();
}

void HostRanks::abort_all(fmt::format_string<uint32_t> why) {
    const Error failure(DOCA_ERROR_IO_FAILED, why, uint32_t{join_.rank});
    for (auto& [number, rank] : ranks_) rank.abort(failure);
}

bool HostRanks::accepts(const AmHeader& header) const {
    return !ranks_.empty() && header.group == join_.group && header.to_member == join_.rank;
}

void HostRanks::deliver(AmMessage message) {
    const auto number = numbers_.find(message.header.subgroup);
    if (number == numbers_.end()) return hold(std::move(message));
    awake_.insert(number->second);
    ranks_.at(number->second).deliver(std::move(message));
}

/// Until the host makes the subgroup, its rank looks to the others like one that is slow to issue a collective.
void HostRanks::hold(AmMessage message) {
    const AmHeader& header = message.header;
    if (loss_ || std::ranges::count(left_ids_, header.subgroup) > 0) {
        if (header.type <= AmType::kLeave) Communicator::answer_for_absent(transport_, header, AmType::kNoSuchRank);
        return;
    }
    if (header.type == AmType::kPing) return Communicator::answer_for_absent(transport_, header, AmType::kPong);
    if (header.type == AmType::kLeave) Communicator::answer_for_absent(transport_, header, AmType::kLeaveAck);
    const bool starts_a_queue =
        header.type == AmType::kCollectiveData || header.type == AmType::kLockRequest || header.type == AmType::kAbort;
    if (starts_a_queue || early_.contains(header.subgroup)) early_[header.subgroup].push_back(std::move(message));
}

bool HostRanks::progress() {
    bool progressed = false;
    for (auto number = awake_.begin(); number != awake_.end();) {
        GroupRank& rank = ranks_.at(*number);
        const bool worked = rank.progress();
        progressed |= worked;
        // The host takes its memory out of this worker's reach when it hears of a loss.
        if (const auto& failure = rank.failure(); !loss_ && failure && failure->status() == DOCA_ERROR_IO_FAILED) {
            loss_ = failure;
            for (auto& [other, other_rank] : ranks_) other_rank.abort(*loss_);
        }
        const bool has_left = rank.has_left();
        if (has_left) remove_rank(*number);
        number = has_left || (!worked && rank.rest_if_idle()) ? awake_.erase(number) : std::next(number);
    }
    return progressed;
}

}  // namespace softdpu::urom::ops
