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

/// An mmap's export carries its RDMA permissions at this shift in its rights, so that a PCI importer can re-export it.
inline constexpr int kRdmaRightsShift = 8;

/// A PCI export's rights also hold the number and the side of the exporter's PCI function.
inline constexpr int kFunctionShift = 16;
inline constexpr uint32_t kFunctionMask = 7;
inline constexpr uint32_t kExportedByHost = 1 << 19;

inline const char* label_name(uint32_t label) {
    if (label == kPciMemoryLabel || label == kRdmaMemoryLabel) return "an mmap";
    return label == kSyncEventLabel || label == kExposedSyncEventLabel ? "a sync event" : "another kind of object";
}

}  // namespace softdpu
