// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_flow_dpa_provider.h>

#include <array>
#include <vector>

#include "libs/flow/dpa/work_queue.hpp"
#include "libs/flow/rule/path.hpp"

namespace softdpu::flow::dpa {

inline constexpr const char* kQueueTypeNames[] = {"GENERAL", "RESOURCES_WRITE", "RESOURCES_READ"};

/// By type and number.
using WorkQueues = std::array<std::vector<std::unique_ptr<WorkQueue>>, std::size(kQueueTypeNames)>;

/// What a device address names: a pipe, selectors or memory. It never changes once it has an address.
struct Target {
    enum class Kind : uint8_t { kPipe, kSelectors, kMemory };
    static constexpr const char* kKindNames[] = {"a pipe", "an index selector", "memory"};

    doca_flow_dpa_addr address = 0;
    Kind kind = Kind::kPipe;
    std::shared_ptr<WorkQueues> queues{};
    std::shared_ptr<PipeExport> pipe{};
    Selectors selectors{};
    Memory memory{};
};

}  // namespace softdpu::flow::dpa
