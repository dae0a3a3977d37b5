// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>

namespace softdpu::ucx_layer {

/// Whether this process has ever used what the layer emulates: a worker with UCP_FEATURE_EXPORTED_MEMH, an imported
/// handle, or one of the layer's keys. Until then its operations go straight to UCX, as those of an MPI library do.
class Emulation {
public:
    static bool has_begun() { return begun.load(std::memory_order_relaxed); }
    static void begin() { begun = true; }

private:
    static inline std::atomic<bool> begun{false};
};

}  // namespace softdpu::ucx_layer
