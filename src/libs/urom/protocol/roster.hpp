// SPDX-License-Identifier: Apache-2.0
// What a domain tells its workers: one entry from each of its processes, end to end.
#pragma once

#include <map>
#include <vector>

#include "libs/urom/protocol/message.hpp"

namespace softdpu::urom {

inline constexpr size_t kMaxEntrySize = size_t{16} << 20;
inline constexpr size_t kMaxRosterSize = size_t{1} << 30;

struct Segment {
    uint64_t address = 0;
    uint64_t length = 0;
    std::string memh;
    std::string mkey;
};

/// By the plugin's name, since another node's daemon may number its plugins otherwise.
using Addresses = std::map<std::string, std::string, std::less<>>;

struct RosterEntry {
    std::vector<std::pair<uint64_t, Addresses>> workers;
    std::vector<Segment> segments;

    std::string bytes() const;
};

class Roster {
public:
    struct Member {
        Addresses* addresses;
        std::vector<Segment>* segments;
    };

    /// Throws an Error if the bytes are malformed, or if two workers have one id.
    explicit Roster(std::string_view bytes);
    Roster(const Roster&) = delete;
    Roster& operator=(const Roster&) = delete;
    ~Roster() = default;

    /// Or null.
    const Member* find(uint64_t id) const;
    size_t size() const { return members_.size(); }

private:
    std::vector<RosterEntry> entries_;
    std::map<uint64_t, Member> members_;
};

}  // namespace softdpu::urom
