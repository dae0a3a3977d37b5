// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/rcu.hpp"

namespace softdpu::flow {

/// The kernel hands over TCP in frames of up to 64 KiB, and leaves their checksums undone. Such a frame passes the
/// pipes whole as long as nobody could tell that from its segments passing one by one. While one of these objects
/// exists, somebody could, and frames are finished before they enter. Make it outside an RCU read-side section.
class WireFrames {
public:
    WireFrames() {
        ++count_;
        rcu_synchronize();
    }
    WireFrames(const WireFrames&) = delete;
    WireFrames& operator=(const WireFrames&) = delete;
    ~WireFrames() { --count_; }

    static bool are_required() { return count_ != 0; }

private:
    static inline constinit std::atomic<uint32_t> count_{0};
};

}  // namespace softdpu::flow
