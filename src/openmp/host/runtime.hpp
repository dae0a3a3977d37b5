// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <unordered_map>

#include "openmp/host/image.hpp"
#include "openmp/host/mapping.hpp"
#include "openmp/host/session.hpp"

namespace softdpu::openmp {

/// The one device, which is number 0, and what the program has on it. Never destroyed.
class Runtime {
public:
    static Runtime& instance();

    void register_binary(const BinaryDescriptor& descriptor);
    void unregister_binary(const BinaryDescriptor& descriptor);
    void require(uint64_t requirements) { requirements_ |= requirements; }

    /// 1, or 0 if offloading is disabled or cannot start. The first call starts the device.
    int device_count();
    /// Whether a construct for this device number (-1 for the default) goes to the device, and not to the host. Loads
    /// any images that are new.
    bool offloads(int64_t device);
    Session& session() { return *session_; }
    /// Null unless this process has started a device.
    Session* open_session() { return forked_ ? nullptr : session_.get(); }

    /// Says why the program cannot go on, and ends it.
    [[noreturn]] void die(const std::exception& error, const SourceLocation* place);

    /// Guards all that follows. Take a lane first.
    std::mutex mutex;
    MappingTable mappings;
    DeviceHeap heap;
    std::unordered_map<uintptr_t, uint64_t> kernels;
    std::unordered_map<uint64_t, DeviceHeap::Block> allocations;
    uint64_t steps = 0;

private:
    enum class Policy : uint8_t { kDefault, kMandatory, kDisabled };
    Runtime();
    void start();
    void load_new_binaries();
    void load(HostLane& lane, const BinaryDescriptor& descriptor);

    Policy policy_ = Policy::kDefault;
    std::once_flag started_;
    std::unique_ptr<Session> session_;
    uint16_t machine_ = 0;
    std::atomic<bool> forked_{false};
    std::atomic<uint64_t> requirements_{0};
    std::map<const BinaryDescriptor*, bool> is_loaded_;
    std::vector<const BinaryDescriptor*> new_binaries_;
    std::atomic<bool> has_new_binaries_{false};
};

}  // namespace softdpu::openmp
