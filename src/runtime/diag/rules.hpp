// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace softdpu::diag {

/// The ways to misuse DOCA that the checks find.
enum class Rule : uint8_t {
    kSourceChanged,
    kOverlappingWrites,
    kReleasedInUse,
    kSubmittedTwice,
    kChangedInFlight,
    kUsedAfterFree,
    kStaleHandle,
    kWrongHandle,
    kEngineShared,
    kEngineReentered,
    kNeverFlushed,
    kNeverProgressed,
    kStuckStopping,
    kImportTouched,
    kAliveAtExit,
    kMemoryRemapped,
    kLockedMemoryLimit,
    kCopyOverlaps,
    kDataOutsideBuffer,
    kInvalidatedDataRead,
    kUnrecoverableLosses,
    kFlowUnprocessed,
    kFlowNotExported,
    kFlowFieldIgnored,
    kFlowDuplicateEntry,
    kFlowZeroTtl,
    kFlowUnportable,
    kInheritedHandle,
    kMessageTooLong,
    kStrayNotification,
    kIvReused,
    kInputLeftOver,
    kMapOverrun,
    kDevicePointerOnHost,
    kDevicePointerToMpi,
};

struct RuleText {
    std::string_view name;  ///< Users' scripts depend on it, so it never changes.
    std::string_view meaning;
    std::string_view remedy;
    bool by_default = false;  ///< The rule costs nothing on a hot path, and so needs no `--check`.
};

/// In the order of `Rule`.
std::span<const RuleText> rules();

}  // namespace softdpu::diag
