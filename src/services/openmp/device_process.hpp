// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <elf.h>
#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu::openmp {

/// The descriptors that a device process starts with, beside the usual three.
enum DeviceDescriptor : uint8_t { kReadyFd = 3, kCollectedOutFd = 4, kCollectedErrFd = 5 };

/// What has been written to a collecting file since the last call, by any holder of the descriptor.
std::string take_collected(int fd);

/// ELF's e_machine for this program.
#if defined(__aarch64__)
inline constexpr uint16_t kOwnMachine = EM_AARCH64;
#else
inline constexpr uint16_t kOwnMachine = EM_X86_64;
#endif

/// The process that runs one host program's regions. Destroying this object ends it.
class DeviceProcess {
public:
    /// Returns once the process listens on `name`. `machine` is ELF's e_machine. With `collect`, its output goes to the
    /// host in replies. `library_path` says where the host found libomp. Throws a Failure.
    DeviceProcess(uint64_t machine, bool collect, const std::string& library_path);
    DeviceProcess(const DeviceProcess&) = delete;
    DeviceProcess& operator=(const DeviceProcess&) = delete;
    ~DeviceProcess();

    /// How it ended, in words, if it does within the time.
    std::optional<std::string> await_end(std::chrono::milliseconds time);
    /// Waits for as long as it runs. Gives how it ended, if that was a failure. One that is stopped is left to end
    /// later.
    std::optional<std::string> await_exit();
    void kill();
    std::string last_output(int stream) const { return take_collected(collected_[stream].get()); }

    std::string name;

private:
    void await_ready(int fd);

    pid_t pid_ = 0;
    std::optional<std::string> end_;
    FileDescriptor collected_[2];
};

}  // namespace softdpu::openmp
