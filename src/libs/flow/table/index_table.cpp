// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/index_table.hpp"

#include <fmt/format.h>

namespace softdpu::flow {
namespace {

Status fail_claimed(uint32_t index) { return fail(DOCA_ERROR_ALREADY_EXIST, "index {} has an entry already", index); }

}  // namespace

IndexTable::IndexTable(uint32_t size)
    : capacity(size), slots_(make_shared_array<Entry*>(size)), claimed_(make_shared_array<uint8_t>(size)) {}

Status IndexTable::check(const EntryMatch& match) const {
    if (match.index >= capacity)
        return fail(DOCA_ERROR_INVALID_VALUE, "the index is {}, and nr_entries is {}", match.index, capacity);
    return load_acquire(claimed_[match.index]) == 0 ? DOCA_SUCCESS : fail_claimed(match.index);
}

Status IndexTable::prepare(Entry& entry, const EntryMatch& match) {
    if (std::atomic_ref(claimed_[match.index]).exchange(1) != 0) return fail_claimed(match.index);
    entry.number = match.index;
    return DOCA_SUCCESS;
}

const Entry* IndexTable::insert(std::span<Entry* const> entries, size_t /*queue*/) {
    for (Entry* entry : entries) store_release(slots_[entry->number], entry);
    return nullptr;
}

void IndexTable::erase(Entry& entry, size_t /*queue*/) {
    std::atomic_ref<Entry*>(slots_[entry.number]).store(nullptr);
    store_release(claimed_[entry.number], 0);
}

void IndexTable::lookup(std::span<Packet* const> packets, Entry** found) {
    for (const Packet* packet : packets) {
        *found = at(packet->argument);
        if (const Entry* entry = *found++) prefetch(*entry);
    }
}

std::string IndexTable::describe(const Entry& entry) const { return fmt::format("index {}", entry.number); }

}  // namespace softdpu::flow
