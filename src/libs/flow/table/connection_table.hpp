// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "libs/flow/table/exact_table.hpp"

namespace softdpu::flow {

/// A connection's origin, and its reply.
inline constexpr size_t kDirections = 2;

/// One direction of a connection, in the wire's byte order. It points to the addresses of a program's match or an
/// entry.
struct Tuple {
    explicit operator bool() const { return source != nullptr; }

    const uint32_t* source = nullptr;
    const uint32_t* destination = nullptr;
    uint32_t zone = 0;
    uint16_t source_port = 0;
    uint16_t destination_port = 0;
    uint8_t protocol = 0;
    bool is_ip6 = false;
};

/// Where the packets of a direction have their tuple.
struct TupleSource {
    bool operator==(const TupleSource&) const = default;

    bool is_inner = false;
    /// The word of the metadata that has the zone, and its bits. There are none without zones.
    uint16_t zone_word = 0;
    uint32_t zone_mask = 0;
};

/// The table of a connection tracking pipe, in which each direction is an entry. It has an ExactTable for each IP
/// version and TupleSource, which a packet tries in turn.
class ConnectionTable final : public Table {
public:
    ConnectionTable(const std::array<TupleSource, kDirections>& sources, bool has_ip6, uint32_t capacity,
                    size_t queues);

    /// The words of the longest key.
    using Key = std::array<uint32_t, 12>;
    /// The result points into `key`. The entry will be that of `connection`, which is below 2^30.
    EntryMatch match_for(size_t direction, const Tuple& tuple, uint32_t connection, Key& key) const;
    static uint32_t connection_of(const Entry& entry) { return entry.number / kMostParts; }
    Tuple tuple_of(const Entry& entry) const;
    /// For these two, the caller is in an RCU read-side section. The first also learns whether misses should fetch
    /// their replies' buckets; its origin may be none.
    void prefetch_reply(const Tuple& origin, const Tuple& reply);
    const Entry* find(size_t direction, const Tuple& tuple) const;

    void set_entry_size(size_t size) override;
    size_t payload_size() const override;
    Status prepare(Entry& entry, const EntryMatch& match) override;
    const Entry* insert(std::span<Entry* const> entries, size_t queue) override;
    void erase(Entry& entry, size_t queue) override { part_of(entry).table.erase(entry, queue); }
    void lookup(std::span<Packet* const> packets, Entry** found) override;
    std::string describe(const Entry& entry) const override { return part_of(entry).table.describe(entry); }

private:
    static constexpr uint32_t kMostParts = 2 * kDirections;

    struct Part {
        Part(const TupleSource& source, bool of_ip6, uint32_t capacity, size_t queues);
        void write_key(const Tuple& tuple, Key& key) const;

        ExactTable table;
        /// In the wire's byte order.
        const uint32_t zone_mask;
        const bool is_ip6;
        std::atomic<bool> was_used{false};
    };

    uint32_t part_for(size_t direction, const Tuple& tuple) const {
        return first_parts_[direction] + (tuple.is_ip6 ? 1 : 0);
    }
    /// The lowest bits of an entry's number name its part, and the others its connection.
    Part& part_of(const Entry& entry) const { return *parts_[entry.number % kMostParts]; }

    std::vector<std::unique_ptr<Part>> parts_;
    /// Each direction's part for IPv4, which that for IPv6 follows.
    std::array<uint32_t, kDirections> first_parts_{};
};

}  // namespace softdpu::flow
