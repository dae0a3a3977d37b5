// SPDX-License-Identifier: Apache-2.0
// What a host program and its device process say, as a stream of bytes over Comch. Both are 64-bit and little-endian.
//
// A lane is one connection, served by one thread of the device. The host sends a batch of commands that ends in kReply,
// and reads their results in order. Another lane is opened through the first one, which does nothing else.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace softdpu::openmp {

inline constexpr uint64_t kWireVersion = 2;
inline constexpr const char* kServiceName = "softdpu-omp";
inline constexpr uint32_t kMaxLanes = 256;
/// Larger copies go by DMA.
inline constexpr size_t kInlineLimit = 32 << 10;

struct Command {
    enum Kind : uint64_t {
        kReply,     ///< Ends a batch. Result: the output that the device wrote, as two texts, if it is collected.
        kOpenLane,  ///< Starts lane `a`. Result: a byte, 0 if the device is short of file descriptors.
        kLoad,      ///< Loads the image of `b` bytes at `a`, with its libraries from the search path that follows as a
                    ///< text. Result: a handle, and a text that says why it is 0.
        kUnload,    ///< The image `a`.
        kFinish,    ///< Runs the images' destructors and flushes all streams. If `a`, the process then ends.
        kLookUp,    ///< Finds, in the image `a`, the symbol in the text that follows. Result: its address, or 0.
        kAllocate,  ///< `a` bytes. Result: their address, or 0.
        kRelease,   ///< What kAllocate gave as `a`, for `b` bytes.
        kWrite,     ///< Puts the `b` bytes that follow at `a`.
        kRead,      ///< Result: the `b` bytes at `a`.
        kPull,      ///< kWrite from the host's export, whose descriptor follows as a text.
        kPush,      ///< kRead into such an export.
        kMove,      ///< `b` bytes from `c` to `a`.
        kAwait,     ///< Waits until lane `a` has begun `b` kernels.
        kLaunch,    ///< Calls `a` with the `b` words that follow.
    };
    Kind kind;
    uint64_t a = 0;
    uint64_t b = 0;
    uint64_t c = 0;
};

inline std::string lane_name(const std::string& device, uint64_t lane) { return device + "." + std::to_string(lane); }

/// Says the cause and the remedy.
struct Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The other end has gone.
struct Disconnected : Failure {
    Disconnected() : Failure("the connection ended") {}
};

}  // namespace softdpu::openmp
