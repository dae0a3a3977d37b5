// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <elf.h>

#include <chrono>
#include <optional>
#include <string>

#include "runtime/base/subprocess.hpp"

namespace softdpu::openmp {

/// The descriptors that a device process starts with, beside the usual three.
enum DeviceDescriptor : uint8_t { kReadyFd = 3, kCollectedOutFd = 4, kCollectedErrFd = 5 };

/// Returns the output that was collected in the file since any process last read `fd`, and frees its pages.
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
    /// host in replies. `library_path` says where the host found libomp. Throws Error.
    DeviceProcess(uint64_t machine, bool collect, const std::string& library_path);
    DeviceProcess(const DeviceProcess&) = delete;
    DeviceProcess& operator=(const DeviceProcess&) = delete;
    ~DeviceProcess();

    /// Returns how the process ended, in words, if it ends within `time`.
    std::optional<std::string> await_end(std::chrono::milliseconds time);
    /// Waits for the exit, and returns how the process ended if it failed. A stopped process is left to end later.
    std::optional<std::string> await_exit();
    void kill() { process_->signal(SIGKILL); }
    std::string last_output(int stream) const { return take_collected(collected_[stream].get()); }

    std::string name;

private:
    void await_ready(int fd);

    std::optional<Subprocess> process_;
    FileDescriptor collected_[2];
};

}  // namespace softdpu::openmp
