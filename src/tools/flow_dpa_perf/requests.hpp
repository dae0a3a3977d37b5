// SPDX-License-Identifier: Apache-2.0
// Device code: the two changes to an entry, under either pipeline policy.
#pragma once

#include <doca_flow_dpa_provider_dev.h>

#include "tools/flow_dpa_perf/pipeline.hpp"

namespace softdpu::dpa_perf {

struct TableSlot {
    uint16_t table;
    uint16_t index;
};

/// Posts requests to one DPA thread's work queue.
class RequestPoster {
public:
    RequestPoster(const Pipeline& pipeline, uint16_t queue)
        : pipes_(pipeline.exports.pipes.data()),
          memory_(pipeline.exports.memory),
          selectors_(pipeline.exports.selectors),
          any_(pipeline.exports.any()),
          type_(pipeline.exports.queue_type),
          table_size_(pipeline.workload.table_size),
          queue_(queue) {}

    uint32_t entry_of(TableSlot slot) const { return slot.table * table_size_ + slot.index; }

    doca_error_t update(TableSlot slot, uint16_t value, bool flush) const {
        if (memory_ == 0)
            return doca_flow_pipe_hash_replace_index(pipes_[slot.table], queue_, slot.index, value, flush);
        return doca_flow_external_resource_memory_update(memory_, queue_, entry_of(slot), value, flush);
    }

    doca_error_t set_disabled(TableSlot slot, bool disabled, bool flush) const {
        if (selectors_ == 0) {
            return disabled ? doca_flow_pipe_hash_disable_index(pipes_[slot.table], queue_, slot.index, flush)
                            : doca_flow_pipe_hash_enable_index(pipes_[slot.table], queue_, slot.index, flush);
        }
        const auto operation = disabled ? DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_DISABLE
                                        : DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_ENABLE;
        return doca_flow_external_resource_index_selector_modify(selectors_, queue_, slot.table, operation, slot.index,
                                                                 flush);
    }

    /// Polls the completions of `open` flushed requests. A flush executes them at once, so one poll finds them all.
    doca_error_t complete(uint32_t open) const {
        doca_flow_dpa_completion_stats stats{};
        const doca_error_t status = doca_flow_queue_poll_completion(any_, type_, queue_, 0, &stats);
        if (status != DOCA_SUCCESS) return status;
        return stats.num_completed == open && stats.num_failed == 0 ? DOCA_SUCCESS : DOCA_ERROR_UNEXPECTED;
    }

private:
    const doca_flow_dpa_addr* pipes_;
    doca_flow_dpa_addr memory_;
    doca_flow_dpa_addr selectors_;
    doca_flow_dpa_addr any_;
    doca_flow_dpa_queue_type type_;
    uint32_t table_size_;
    uint16_t queue_;
};

}  // namespace softdpu::dpa_perf
