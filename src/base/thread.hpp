// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <thread>

namespace softdpu {

/// Starts a thread that blocks all asynchronous signals, which belong to the program. `name` has at most 15 bytes.
std::thread start_thread(const char* name, std::function<void()> body);

/// The CPUs that this thread may run on.
uint32_t usable_cpu_count();

}  // namespace softdpu
