// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "base/file_descriptor.hpp"

namespace softdpu::openmp {

/// The descriptors that a device process starts with, beside the usual three.
enum DeviceDescriptor : uint8_t { kReadyFd = 3, kCollectedOutFd = 4, kCollectedErrFd = 5 };

/// What has been written to a collecting file since the last call, by any holder of the descriptor.
std::string take_collected(int fd);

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
    std::string last_output(int stream) const { return take_collected(collected_[stream].get()); }

    std::string name;

private:
    void await_ready(int fd);

    pid_t pid_ = 0;
    std::optional<std::string> end_;
    FileDescriptor collected_[2];
};

}  // namespace softdpu::openmp
