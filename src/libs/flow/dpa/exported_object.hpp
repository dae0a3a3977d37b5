// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_flow_dpa_provider.h>

#include <array>
#include <vector>

#include "libs/flow/dpa/work_queue.hpp"
#include "libs/flow/rule/path_selector.hpp"

namespace softdpu::flow::dpa {

inline constexpr const char* kQueueTypeNames[] = {"GENERAL", "RESOURCES_WRITE", "RESOURCES_READ"};

/// Indexed by queue type, then by queue number.
using WorkQueues = std::array<std::vector<std::unique_ptr<WorkQueue>>, std::size(kQueueTypeNames)>;

/// The pipe, index selectors or memory behind a device address. It is immutable once it has an address.
struct ExportedObject {
    enum class Kind : uint8_t { kPipe, kSelectors, kMemory };
    static constexpr const char* kKindNames[] = {"a pipe", "an index selector", "memory"};

    doca_flow_dpa_addr address = 0;
    Kind kind = Kind::kPipe;
    std::shared_ptr<WorkQueues> queues{};
    std::shared_ptr<PipeExport> pipe{};
    IndexSelectors selectors{};
    ExternalMemory memory{};
};

}  // namespace softdpu::flow::dpa
