// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/table/path_selector.hpp"
#include "libs/flow/table/table.hpp"

namespace softdpu::flow {

/// The table of an ordered list pipe: an array, into which the forward that leads here gives the index.
class IndexTable : public Table {
public:
    explicit IndexTable(uint32_t size);

    size_t payload_size() const override { return 0; }
    Status check(const EntryMatch& match) const override;
    Status prepare(Entry& entry, const EntryMatch& match) override;
    const Entry* insert(std::span<Entry* const> entries, size_t queue) override;
    void erase(Entry& entry, size_t queue) override;
    void lookup(std::span<Packet* const> packets, Entry** found) override;
    std::string describe(const Entry& entry) const override;

    Entry* at(size_t index) const { return std::atomic_ref(slots_.get()[index]); }

    const uint32_t capacity;

private:
    SharedArray<Entry*> slots_;
    /// Which indexes have an entry, even one that waits for its batch.
    SharedArray<uint8_t> claimed_;
};

}  // namespace softdpu::flow
