// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <span>

namespace softdpu::bench {

/// A kind of data. Its bytes are the same in each run.
struct DataKind {
    const char* name;
    void (*write)(std::span<uint8_t> to);
};

extern const DataKind kDataKinds[4];
inline const DataKind& kRandomData = kDataKinds[2];

}  // namespace softdpu::bench
