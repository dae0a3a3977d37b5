// SPDX-License-Identifier: Apache-2.0
// Recognises the device's addresses in the host, for the rules device-pointer-on-host and device-pointer-to-mpi.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace softdpu::openmp {

/// Records a block of the device's heap, or a `declare target` variable. The caller holds the runtime's mutex.
void note_device_range(uint64_t address, size_t size);

/// For a message: the address and what it points to, as in "0x380000001008, the device's address of byte 8 of 'a'".
/// Empty unless it is the device's and the host has no memory there. Most other addresses cost a few comparisons.
/// The caller should not hold the runtime's mutex; if it does, the text has no name.
std::optional<std::string> describe_device_pointer(uintptr_t address);

/// Makes a fault at a device pointer a finding. Libraries such as UCX replace the handler of SIGSEGV as MPI starts, so
/// call this again when that may have happened. It makes one system call.
void watch_for_faults();

/// Call this when the program gets a device pointer. It calls `watch_for_faults` ever more rarely.
void note_pointer_given();

/// Throws Error, after the finding, if `address` is a device pointer. `use` says who wanted a host pointer.
void require_host_pointer(uintptr_t address, std::string_view use);

/// Reports `pointer`, a text from `describe_device_pointer`. Faults inside MPI then only repeat that, and are left out.
void report_mpi_buffer(const char* call, std::string_view role, const std::string& pointer);

}  // namespace softdpu::openmp
