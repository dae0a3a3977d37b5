// SPDX-License-Identifier: Apache-2.0
// The protocol between a host program and its device process: a byte stream over Comch. Both ends are 64-bit and
// little-endian.
//
// A command queue is one connection, served by one thread of the device. The host sends a batch of commands that ends
// in kReply, and reads their results in order. Queue 0 only opens the other queues, and ends the device.
#pragma once

#include <cstdint>
#include <string>

#include "runtime/base/error.hpp"

namespace softdpu::openmp {

inline constexpr uint64_t kWireVersion = 2;
inline constexpr const char* kServiceName = "softdpu-omp";
inline constexpr uint32_t kMaxQueues = 256;
/// Larger copies go by DMA.
inline constexpr size_t kInlineLimit = 32 << 10;

/// The device puts its heap at these addresses if it can. Linux gives a process none of them unasked, so the host can
/// tell a device pointer from its own, and faults if it uses one.
inline constexpr uint64_t kDeviceWindow = uint64_t{0x38} << 40;
inline constexpr uint64_t kDeviceWindowSize = uint64_t{8} << 40;
constexpr bool is_in_device_window(uint64_t address) { return address - kDeviceWindow < kDeviceWindowSize; }

/// The exit status of a device on which a region has called MPI.
inline constexpr int kCalledMpiStatus = 113;

struct DeviceCommand {
    enum Kind : uint64_t {
        kReply,      ///< Ends a batch. Result: the output that the device wrote, as two texts, if it is collected.
        kOpenQueue,  ///< Opens queue `a`. Result: a byte, 0 if the device is short of file descriptors.
        kLoad,       ///< Loads the image of `b` bytes at `a`, with its libraries from the search path that follows as a
                     ///< text. Result: a handle, and a text that says why it is 0.
        kUnload,     ///< Unloads the image `a`.
        kFinish,     ///< Runs the images' destructors and flushes all streams. If `a`, the process then ends.
        kLookUp,     ///< Finds, in the image `a`, the symbol in the text that follows. Result: its address, or 0.
        kAllocate,   ///< Allocates `a` bytes. Result: their address, or 0.
        kRelease,    ///< Frees the `b` bytes at `a`, which came from kAllocate.
        kWrite,      ///< Puts the `b` bytes that follow at `a`.
        kRead,       ///< Result: the `b` bytes at `a`.
        kDmaWrite,   ///< kWrite from a HostExport, whose descriptor follows as a text.
        kDmaRead,    ///< kRead into such an export.
        kMove,       ///< Copies `b` bytes from `c` to `a`.
        kAwait,      ///< Waits until queue `a` has begun `b` kernels.
        kLaunch,     ///< Calls `a` with the `b` words that follow.
    };
    Kind kind;
    uint64_t a = 0;
    uint64_t b = 0;
    uint64_t c = 0;
};

inline std::string queue_name(const std::string& device, uint64_t queue) {
    return device + "." + std::to_string(queue);
}

/// What a stream throws when its other end has gone. No other Error in this folder has that status.
inline Error disconnect_error() { return Error(DOCA_ERROR_CONNECTION_RESET, "the connection ended"); }
inline bool is_disconnect(const Error& error) { return error.status() == DOCA_ERROR_CONNECTION_RESET; }

}  // namespace softdpu::openmp
