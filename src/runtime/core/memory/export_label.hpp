// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/link/node/route.hpp"

namespace softdpu {

/// What an export is, so that one kind's descriptor is not taken for another's. The numbers cross between processes.
enum ExportLabel : uint32_t {
    kPciMemoryLabel = 1,
    kSyncEventLabel = 2,
    /// A sync event in the program's own memory, which can change without notice.
    kExposedSyncEventLabel = 3,
    kRdmaMemoryLabel = 4,
};

inline constexpr link::NetDescriptor::Kind kMmapDescriptor{1, "an mmap"};
inline constexpr link::NetDescriptor::Kind kSyncEventDescriptor{2, "a sync event"};

/// An mmap's export has the map's RDMA permissions in its rights, shifted so far. A PCI importer may pass them on.
inline constexpr int kRdmaRightsShift = 8;

/// A PCI export's rights also name the exporter's function: its number, shifted so far, and its side.
inline constexpr int kFunctionShift = 16;
inline constexpr uint32_t kFunctionMask = 7;
inline constexpr uint32_t kExportedByHost = 1 << 19;

inline const char* label_name(uint32_t label) {
    if (label == kPciMemoryLabel || label == kRdmaMemoryLabel) return "an mmap";
    return label == kSyncEventLabel || label == kExposedSyncEventLabel ? "a sync event" : "another kind of object";
}

}  // namespace softdpu
