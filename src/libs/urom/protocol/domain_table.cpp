// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/protocol/domain_table.hpp"

namespace softdpu::urom {
namespace {

DomainTableEntry read_entry(MessageReader& reader) {
    DomainTableEntry entry;
    for (uint64_t workers = reader.number(); workers > 0; --workers) {
        PluginAddresses& addresses = entry.workers.emplace_back(reader.number(), PluginAddresses()).second;
        for (uint64_t plugins = reader.number(); plugins > 0; --plugins) {
            const std::string_view name = reader.text();
            addresses.emplace(name, reader.text());
        }
    }
    for (uint64_t segments = reader.number(); segments > 0; --segments) {
        entry.segments.push_back(
            {reader.number(), reader.number(), std::string(reader.text()), std::string(reader.text())});
    }
    return entry;
}

}  // namespace

std::string DomainTableEntry::bytes() const {
    std::string out;
    put(out, workers.size());
    for (const auto& [id, addresses] : workers) {
        put(out, id);
        put(out, addresses.size());
        for (const auto& [name, address] : addresses) {
            put(out, name);
            put(out, address);
        }
    }
    put(out, segments.size());
    for (const DomainSegment& segment : segments) {
        put(out, segment.address);
        put(out, segment.length);
        put(out, segment.memh);
        put(out, segment.mkey);
    }
    return out;
}

DomainTable::DomainTable(std::string_view bytes) {
    for (MessageReader reader(bytes); !reader.empty();) entries_.push_back(read_entry(reader));
    for (DomainTableEntry& entry : entries_) {
        for (auto& [id, addresses] : entry.workers) {
            if (!members_.emplace(id, WorkerEntry{&addresses, &entry.segments}).second) {
                throw Error(DOCA_ERROR_IO_FAILED, "two of its workers have the id {}", id);
            }
        }
    }
}

const DomainTable::WorkerEntry* DomainTable::find(uint64_t id) const {
    const auto found = members_.find(id);
    return found != members_.end() ? &found->second : nullptr;
}

}  // namespace softdpu::urom
