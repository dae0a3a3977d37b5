// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"
#include "services/openmp/host/binary_registry.hpp"
#include "services/openmp/host/device_connection.hpp"
#include "services/openmp/host/diag/names.hpp"
#include "services/openmp/host/mapping.hpp"

namespace softdpu::openmp {

/// The one device, which is number 0, and what the program has on it. Never destroyed.
class OffloadRuntime {
public:
    static OffloadRuntime& instance();

    void register_binary(const BinaryDescriptor& descriptor) { binaries_.add(descriptor); }
    void unregister_binary(const BinaryDescriptor& descriptor);
    void require(uint64_t requirements) { requirements_ |= requirements; }

    /// 1, or 0 if regions run on the host.
    int device_count();
    /// Whether a construct for this device number (-1 for the default) goes to the device, and not to the host. Starts
    /// the device, and brings its images up to date.
    bool offloads(int64_t device);
    DeviceConnection& connection() { return *connection_; }
    /// Whether this process is the child of one that had a device, which stays the parent's.
    bool is_forked() const { return forked_; }
    /// Ends the device as the program exits.
    void finish();

    /// Says why the program cannot go on, and ends it.
    [[noreturn]] void die(const std::exception& error, const SourceLocation* location);

    struct Kernel {
        uint64_t address;
        std::string symbol;
    };

    /// A thread that needs a QueueLease takes it before this mutex.
    Mutex mutex;
    MappingTable mappings SOFTDPU_GUARDED_BY(mutex);
    NameTable names SOFTDPU_GUARDED_BY(mutex);
    DeviceHeap heap SOFTDPU_GUARDED_BY(mutex);
    std::unordered_map<uintptr_t, Kernel> kernels SOFTDPU_GUARDED_BY(mutex);
    std::unordered_map<uint64_t, DeviceHeap::Block> allocations SOFTDPU_GUARDED_BY(mutex);
    uint64_t steps SOFTDPU_GUARDED_BY(mutex) = 0;

private:
    enum class Policy : uint8_t { kMandatory, kFallBack, kDisabled };
    /// What an image has added to the tables.
    struct LoadedImage {
        uint64_t handle = 0;
        std::vector<uintptr_t> kernels;
        std::vector<uintptr_t> variables;
    };
    OffloadRuntime();
    void note_fork();
    bool has_device();
    int default_device() const;
    void start();
    void update_images();
    void load(CommandQueue& queue, const HostBinary& binary) SOFTDPU_REQUIRES(mutex);
    void unload(CommandQueue& queue, const LoadedImage& image) SOFTDPU_REQUIRES(mutex);
    static void watch_for_exit();

    Policy policy_ = Policy::kMandatory;
    std::string bad_policy_;
    std::once_flag started_;
    std::unique_ptr<DeviceConnection> connection_;
    uint16_t machine_ = 0;
    std::atomic<bool> uses_device_{false};
    std::atomic<bool> forked_{false};
    /// The thread that has called exit. The second is set once that thread begins to end the device.
    std::atomic<std::thread::id> exiting_thread_{};
    std::atomic<std::thread::id> finishing_thread_{};
    std::atomic<uint64_t> requirements_{0};
    BinaryRegistry binaries_;
    std::map<const BinaryDescriptor*, LoadedImage> loaded_ SOFTDPU_GUARDED_BY(mutex);
    Hook after_fork_{ProcessEvent::kForked, [this] { note_fork(); }};
};

/// The C boundary: compiled code cannot handle a failure, so any failure ends the program.
template <class Body>
auto guarded(const SourceLocation* location, Body&& body) try {
    return body(OffloadRuntime::instance());
} catch (const std::exception& error) {
    OffloadRuntime::instance().die(error, location);
}

}  // namespace softdpu::openmp
