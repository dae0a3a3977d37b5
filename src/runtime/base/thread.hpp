// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace softdpu {

/// Blocks asynchronous signals for a scope, so that threads which start in it inherit that mask.
class SignalsBlocked {
public:
    SignalsBlocked();
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked();

private:
    sigset_t previous_{};
};

/// Starts a thread that blocks all asynchronous signals, which belong to the program. `name` has at most 15 bytes.
/// If the name begins with "softdpu-", the thread does not keep the process alive.
std::thread start_thread(const char* name, std::function<void()> body);

/// `gettid`, without a system call.
pid_t thread_id();

/// The CPUs that this thread may run on.
uint32_t usable_cpu_count();

/// Lets this thread run on all CPUs that the process was started with, whichever its creator was pinned to.
void unpin_thread();

}  // namespace softdpu
