// SPDX-License-Identifier: Apache-2.0
// The logging, signal and start-up conventions that the daemon and its children share.
#pragma once

#include <doca_log.h>
#include <sys/signalfd.h>

#include <csignal>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/log_backend.hpp"
#include "runtime/base/process.hpp"

namespace softdpu::urom {

/// Where a child writes its one message: kReady or kRefusal.
inline constexpr int kReportFd = 3;
/// A worker's CounterPage, and the eventfd that it signals when the daemon should read that again.
inline constexpr int kCountersFd = 4;
inline constexpr int kCountersChangedFd = 5;

/// Sends the daemon's and the plugins' messages, and softdpu's own, to standard error.
inline void start_logs(uint32_t level, uint32_t sdk_level) {
    for (const auto& [stream, limit] : {std::pair(&application_log(), level), std::pair(&sdk_log(), sdk_level)}) {
        stream->set_global_limit(&LevelRange::lower, limit);
        stream->add(descriptor_sink(STDERR_FILENO));
    }
}

/// Blocks the signals, also in threads that start later, and gives a descriptor to read them from.
inline FileDescriptor catch_signals(std::initializer_list<int> numbers) {
    const sigset_t set = block_signals(numbers);
    return FileDescriptor(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

/// The next signal, or 0.
inline int take_signal(const FileDescriptor& signals) {
    signalfd_siginfo info{};
    return ::read(signals.get(), &info, sizeof(info)) == sizeof(info) ? static_cast<int>(info.ssi_signo) : 0;
}

}  // namespace softdpu::urom
