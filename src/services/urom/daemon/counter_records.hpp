// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <nlohmann/json.hpp>

#include "runtime/link/node/directory.hpp"
#include "services/urom/counters.hpp"

namespace softdpu::urom {

/// A daemon's records in `softdpu status`: one for itself, and one for each operation.
class CounterRecords {
public:
    explicit CounterRecords(const link::Directory& directory) : directory_(directory) {}

    /// `daemon` holds the first fields of its record. Writes only the records that have changed.
    void show(link::Json daemon, const ServiceCounters& counters);

private:
    struct Shown {
        Shown(const link::Directory& directory, const link::Json& first) : fields(first), record(directory, first) {}
        link::Json fields;
        link::StatusRecord record;
    };
    using Key = std::pair<std::string, std::string>;

    void show_one(const Key& key, link::Json fields);

    const link::Directory& directory_;
    std::map<Key, Shown> records_;
};

}  // namespace softdpu::urom
