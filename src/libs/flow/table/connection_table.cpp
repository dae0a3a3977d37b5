// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/connection_table.hpp"

namespace softdpu::flow {
namespace {

/// A key has the terms' words in this order: the addresses, the ports, the word with the protocol, and the zone.
MatchSpec match_of(const TupleSource& source, bool is_ip6) {
    const size_t layer = source.is_inner ? size_t{kLayerHeaders} : 0;
    const HeaderId ip = nth(is_ip6 ? kIp6 : kIp4, layer);
    MatchSpec match;
    for (const Slice slice :
         {is_ip6 ? Slice{ip, 128, 64} : Slice{ip, 32, 96}, is_ip6 ? Slice{ip, 128, 192} : Slice{ip, 32, 128},
          Slice{nth(kPorts, layer), 32, 0}, is_ip6 ? Slice{ip, 8, 48} : Slice{ip, 8, 72}})
        match.terms.push_back({slice, ones(slice.width), 0, true});
    if (source.zone_mask != 0)
        match.terms.push_back({{kMeta, 32, static_cast<uint16_t>(32 * source.zone_word)}, source.zone_mask, 0, true});
    return match;
}

/// Where the protocol lies in its word, as a little-endian CPU reads that.
constexpr uint32_t protocol_shift(bool is_ip6) { return is_ip6 ? 16 : 8; }
static_assert(std::endian::native == std::endian::little);

/// Tables read keys in pairs of words, and a load that spans two recent stores would stall.
void store_pair(uint32_t* words, uint32_t first, uint32_t second) {
    const uint64_t pair = first | uint64_t{second} << 32;
    std::memcpy(words, &pair, sizeof(pair));
}

}  // namespace

// Understating the capacity puts half as many entries again in the buckets of a full table, which saves 14 bytes
// a connection. Tables that are still growing keep the usual load.
ConnectionTable::Part::Part(const TupleSource& source, bool of_ip6, uint32_t capacity, size_t queues)
    : table(match_of(source, of_ip6), capacity - capacity / 3, queues),
      zone_mask(htobe32(source.zone_mask)),
      is_ip6(of_ip6) {}

void ConnectionTable::Part::write_key(const Tuple& tuple, Key& key) const {
    uint32_t* rest = key.data() + (is_ip6 ? 8 : 2);
    if (is_ip6) {
        std::memcpy(key.data(), tuple.source, 16);
        std::memcpy(key.data() + 4, tuple.destination, 16);
    } else {
        store_pair(key.data(), *tuple.source, *tuple.destination);
    }
    store_pair(rest, tuple.source_port | uint32_t{tuple.destination_port} << 16,
               uint32_t{tuple.protocol} << protocol_shift(is_ip6));
    store_pair(rest + 2, tuple.zone & zone_mask, 0);
}

ConnectionTable::ConnectionTable(const std::array<TupleSource, kDirections>& sources, bool has_ip6, uint32_t capacity,
                                 size_t queues) {
    for (size_t direction = 0; direction < (sources[0] == sources[1] ? 1 : kDirections); ++direction) {
        first_parts_[direction] = static_cast<uint32_t>(parts_.size());
        parts_.push_back(std::make_unique<Part>(sources[direction], false, capacity, queues));
        if (has_ip6) parts_.push_back(std::make_unique<Part>(sources[direction], true, capacity, queues));
    }
    layout_ = parts_[0]->table.layout();
}

EntryMatch ConnectionTable::match_for(size_t direction, const Tuple& tuple, uint32_t connection, Key& key) const {
    const uint32_t part = part_for(direction, tuple);
    parts_[part]->write_key(tuple, key);
    return {.key = key.data(), .index = connection * kMostParts + part};
}

Tuple ConnectionTable::tuple_of(const Entry& entry) const {
    const Part& part = part_of(entry);
    const size_t address_words = part.is_ip6 ? 4 : 1;
    const uint32_t* key = entry.payload<uint32_t>();
    const uint32_t* rest = key + 2 * address_words;
    return {key,
            key + address_words,
            part.zone_mask != 0 ? rest[2] : 0,
            static_cast<uint16_t>(rest[0]),
            static_cast<uint16_t>(rest[0] >> 16),
            static_cast<uint8_t>(rest[1] >> protocol_shift(part.is_ip6)),
            part.is_ip6};
}

void ConnectionTable::prefetch_reply(const Tuple& origin, const Tuple& reply) {
    Part& part = *parts_[part_for(1, reply)];
    // NAT nearly always shows in the last word of an address, and a wrong guess costs only time.
    const uint8_t words = reply.is_ip6 ? 4 : 1;
    if (origin && part_for(0, origin) == part_for(1, reply) &&
        origin.source[words - 1] == reply.destination[words - 1] &&
        origin.destination[words - 1] == reply.source[words - 1])
        part.table.expect_reverse_keys(words);
    Key key;
    part.write_key(reply, key);
    part.table.prefetch_bucket(key.data());
}

const Entry* ConnectionTable::find(size_t direction, const Tuple& tuple) const {
    const Part& part = *parts_[part_for(direction, tuple)];
    Key key;
    part.write_key(tuple, key);
    return part.table.find(key.data());
}

void ConnectionTable::set_entry_size(size_t size) {
    for (const auto& part : parts_) part->table.set_entry_size(size);
}

size_t ConnectionTable::payload_size() const {
    size_t most = 0;
    for (const auto& part : parts_) most = std::max(most, part->table.payload_size());
    return most;
}

Status ConnectionTable::prepare(Entry& entry, const EntryMatch& match) {
    entry.number = match.index;
    return part_of(entry).table.prepare(entry, match);
}

const Entry* ConnectionTable::insert(std::span<Entry* const> entries, size_t queue) {
    const Entry* duplicate = nullptr;
    while (!entries.empty()) {
        Part& part = part_of(*entries[0]);
        const std::span run(entries.begin(), std::ranges::find_if(entries, [&](const Entry* entry) {
                                return &part_of(*entry) != &part;
                            }));
        if (!part.was_used) part.was_used = true;
        if (const Entry* repeated = part.table.insert(run, queue)) duplicate = repeated;
        entries = entries.subspan(run.size());
    }
    return duplicate;
}

void ConnectionTable::lookup(std::span<Packet* const> packets, Entry** found) {
    bool is_first = true;
    for (const auto& part : parts_) {
        if (!part->was_used) continue;
        if (std::exchange(is_first, false)) {
            part->table.lookup(packets, found);
            continue;
        }
        Packet* missed[kBurst];
        Entry* hits[kBurst];
        size_t count = 0;
        for (size_t i = 0; i < packets.size(); ++i) {
            if (found[i] == nullptr) missed[count++] = packets[i];
        }
        if (count == 0) return;
        part->table.lookup({missed, count}, hits);
        for (size_t i = 0, next = 0; next < count; ++i) {
            if (found[i] == nullptr) found[i] = hits[next++];
        }
    }
    if (is_first) std::fill_n(found, packets.size(), nullptr);
}

}  // namespace softdpu::flow
