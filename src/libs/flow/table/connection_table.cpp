// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/connection_table.hpp"

namespace softdpu::flow {
namespace {

/// The terms are in the order of ConnectionTable::Field.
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

}  // namespace

ConnectionTable::Part::Part(const MatchSpec& match, bool of_ip6, uint32_t capacity, size_t queues)
    : table(match, capacity, queues), is_ip6(of_ip6) {
    for (size_t field = 0; field < match.terms.size(); ++field) {
        pieces[field] = table.layout().find(match.terms[field].slice);
        for (Piece& piece : pieces[field])
            piece.mask &= static_cast<uint32_t>(match.terms[field].mask >> piece.place) << piece.shift;
    }
}

ConnectionTable::ConnectionTable(const std::array<TupleSource, kDirections>& sources, bool has_ip6, uint32_t capacity,
                                 size_t queues) {
    for (size_t direction = 0; direction < (sources[0] == sources[1] ? 1 : kDirections); ++direction) {
        first_parts_[direction] = static_cast<uint32_t>(parts_.size());
        parts_.push_back(std::make_unique<Part>(match_of(sources[direction], false), false, capacity, queues));
        if (has_ip6)
            parts_.push_back(std::make_unique<Part>(match_of(sources[direction], true), true, capacity, queues));
    }
    layout_ = parts_[0]->table.layout();
}

EntryMatch ConnectionTable::match_for(size_t direction, const Tuple& tuple, Key& key) const {
    const uint32_t index = first_parts_[direction] + (tuple.is_ip6 ? 1 : 0);
    const Bits values[kFields] = {tuple.source, tuple.destination,
                                  uint32_t{tuple.source_port} << 16 | tuple.destination_port, tuple.protocol,
                                  tuple.zone};
    key = {};
    for (size_t field = 0; field < kFields; ++field) {
        for (const Piece& piece : parts_[index]->pieces[field]) piece.put(key.data(), values[field]);
    }
    return {.key = key.data(), .index = index};
}

Tuple ConnectionTable::tuple_of(const Entry& entry) const {
    const Part& part = part_of(entry);
    Bits values[kFields] = {};
    for (size_t field = 0; field < kFields; ++field) {
        for (const Piece& piece : part.pieces[field]) values[field] |= piece.get(entry.payload<uint32_t>());
    }
    return {values[kSource],
            values[kDestination],
            static_cast<uint32_t>(values[kZone]),
            static_cast<uint16_t>(values[kBothPorts] >> 16),
            static_cast<uint16_t>(values[kBothPorts]),
            static_cast<uint8_t>(values[kProtocol]),
            part.is_ip6};
}

const Entry* ConnectionTable::find(size_t direction, const Tuple& tuple) const {
    Key key;
    return parts_[match_for(direction, tuple, key).index]->table.find(key.data());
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
    entry.number = entry.number * kMostParts + match.index;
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
    parts_[0]->table.lookup(packets, found);
    for (const auto& part : std::span(parts_).subspan(1)) {
        if (!part->was_used) continue;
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
}

}  // namespace softdpu::flow
