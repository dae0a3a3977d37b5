// SPDX-License-Identifier: Apache-2.0
// The addresses and memory keys that a domain sends to its workers: one entry for each process, concatenated.
#pragma once

#include <map>
#include <vector>

#include "libs/urom/protocol/message.hpp"

namespace softdpu::urom {

inline constexpr size_t kMaxEntrySize = size_t{16} << 20;
inline constexpr size_t kMaxTableSize = size_t{1} << 30;

struct DomainSegment {
    uint64_t address = 0;
    uint64_t length = 0;
    std::string memh;
    std::string mkey;
};

/// Keyed by plugin name, because another node's daemon may assign different plugin ids.
using PluginAddresses = std::map<std::string, std::string, std::less<>>;

struct DomainTableEntry {
    std::vector<std::pair<uint64_t, PluginAddresses>> workers;
    std::vector<DomainSegment> segments;

    std::string bytes() const;
};

class DomainTable {
public:
    struct WorkerEntry {
        PluginAddresses* addresses;
        std::vector<DomainSegment>* segments;
    };

    /// Throws an Error if the bytes are malformed, or if two workers have one id.
    explicit DomainTable(std::string_view bytes);
    DomainTable(const DomainTable&) = delete;
    DomainTable& operator=(const DomainTable&) = delete;

    /// Returns null if no worker has this id.
    const WorkerEntry* find(uint64_t id) const;

private:
    std::vector<DomainTableEntry> entries_;
    std::map<uint64_t, WorkerEntry> members_;
};

}  // namespace softdpu::urom
