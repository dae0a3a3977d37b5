// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_flow.h>

#include <atomic>

#include "runtime/base/status.hpp"

namespace softdpu::flow {

/// A meter's two lock-free token buckets. Each is stored as the time at which it will be full again.
struct TokenBuckets {
    std::atomic<int64_t> full_at[2]{};
};

/// The three-colour markers of RFC 2697, 2698 and 4115.
class Meter {
public:
    Status configure(const doca_flow_resource_meter_cfg& config);
    doca_flow_meter_color mark(TokenBuckets& buckets, uint32_t bytes, doca_flow_meter_color before) const;

private:
    struct Rate {
        double ticks_each = 0;
        int64_t depth = 0;  ///< The burst size in ticks. 0 admits nothing.
    };

    Rate rates_[2];
    doca_flow_resource_meter_cfg config_{};
};

}  // namespace softdpu::flow
