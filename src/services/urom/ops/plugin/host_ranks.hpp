// SPDX-License-Identifier: Apache-2.0
// What one host connection has in its worker: its memory, and its rank in a group and in that group's subgroups.
#pragma once

#include <cstring>

#include "services/urom/ops/plugin/group_rank.hpp"

namespace softdpu::urom::ops {

/// Decodes a T that must fill `bytes` exactly.
template <class T>
T decode(link::Bytes bytes, const char* what) {
    if (bytes.size() != sizeof(T)) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "{} has {} bytes in place of {}", what, bytes.size(), sizeof(T));
    }
    T value;
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof(T));
    return value;
}

class HostRanks {
public:
    /// Gives a rank's worker address and first buffers, from the host's domain.
    using DomainLookup = std::function<std::pair<const void*, std::vector<BufferKey>>(uint32_t rank)>;

    HostRanks(AmTransport& transport, DomainLookup look_up, ReplyFunction reply)
        : transport_(transport), look_up_(std::move(look_up)), reply_(std::move(reply)) {}

    /// Throws an Error to refuse the command.
    void execute(uint64_t context, link::Bytes bytes);
    /// Fails every group. `why` has {} for the rank.
    void abort_all(fmt::format_string<uint32_t> why);

    bool accepts(const AmHeader& header) const;
    void deliver(AmMessage message);
    /// Whether anything happened.
    bool progress();
    /// Whether `progress` is due within Communicator::kTickMilliseconds.
    bool needs_tick() const { return !awake_.empty(); }

private:
    /// How many ids of subgroups that the host has left are remembered, to tell a latecomer so.
    static constexpr size_t kRememberedIds = 4096;

    void collect_arguments(link::Bytes bytes);
    void attach(const OpCommand& command, link::Bytes arguments);
    void join(const JoinArguments& join);
    void join_subgroup(const OpCommand& command, link::Bytes arguments);
    void add_rank(uint32_t number, const Membership& membership, const GroupBuffers::Keys& keys);
    void remove_rank(uint32_t number);
    void submit(GroupRank& rank, PendingOp pending, link::Bytes arguments);
    void hold(AmMessage message);

    AmTransport& transport_;
    DomainLookup look_up_;
    ReplyFunction reply_;
    HostMemory memory_;
    std::vector<uint8_t> arguments_;
    JoinArguments join_;
    std::vector<std::shared_ptr<AmEndpoint>> endpoints_;
    std::map<uint32_t, GroupRank> ranks_;   ///< By the host's number.
    std::map<uint64_t, uint32_t> numbers_;  ///< By the subgroup's id.
    std::set<uint32_t> awake_;              ///< The others have nothing to do until a command or a message comes.
    std::map<uint64_t, std::list<AmMessage>> early_;  ///< Messages for subgroups that the host has yet to make.
    std::deque<uint64_t> left_ids_;
    std::optional<Error> loss_;  ///< The loss of a rank in any group, which fails them all.
};

}  // namespace softdpu::urom::ops
