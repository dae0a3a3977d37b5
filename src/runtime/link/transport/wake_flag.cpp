// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/transport/wake_flag.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "runtime/base/life_cycle.hpp"

namespace softdpu::link {

bool has_remote_barriers = false;

namespace {

bool membarrier(int command) { return ::syscall(SYS_membarrier, command, 0, 0) == 0; }

void register_for_barriers() {
    const int error = errno;
    has_remote_barriers = membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
    errno = error;
}

/// Registering costs nothing while the process has one thread, and milliseconds later on.
[[gnu::constructor(102)]] void register_for_barriers_early() {
    register_for_barriers();
    keep_forever(new Hook(ProcessEvent::kForked, register_for_barriers));
}

}  // namespace

void WakeFlag::arm() {
    // A seccomp filter may have come since the promise. Then wait for far longer than a CPU holds a store back.
    if (state_.exchange(kSleeps) == kPolls && !membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED)) ::usleep(10000);
}

}  // namespace softdpu::link
