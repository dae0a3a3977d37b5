// SPDX-License-Identifier: Apache-2.0
// The emulated DPA: its threads, and the addresses that they may use.
#pragma once

#include <doca_flow_dpa_provider.h>
#include <softdpu/dpa.h>

#include <array>
#include <list>
#include <optional>
#include <thread>
#include <vector>

#include "libs/flow/api/external.hpp"
#include "libs/flow/dpa/work_queue.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/device/device.hpp"

namespace softdpu::flow::dpa {
class DpaProcess;
}  // namespace softdpu::flow::dpa

struct flexio_process : softdpu::Handle<flexio_process, softdpu::flow::dpa::DpaProcess> {};
struct softdpu_dpa_thread : softdpu::Handle<softdpu_dpa_thread, softdpu::flow::dpa::DpaThread> {};

namespace softdpu::flow::dpa {

inline constexpr const char* kQueueTypeNames[] = {"GENERAL", "RESOURCES_WRITE", "RESOURCES_READ"};

/// Indexed by queue type, then by queue number.
using WorkQueues = std::array<std::vector<std::unique_ptr<WorkQueue>>, std::size(kQueueTypeNames)>;

/// The pipe, index selectors or memory behind a device address. It is immutable once it has an address.
struct ExportedObject {
    enum class Kind : uint8_t { kPipe, kSelectors, kMemory };
    static constexpr const char* kKindNames[] = {"a pipe", "an index selector", "memory"};

    doca_flow_dpa_addr address = 0;
    Kind kind = Kind::kPipe;
    std::shared_ptr<WorkQueues> queues{};
    std::shared_ptr<PipeExport> pipe{};
    IndexSelectors selectors{};
    ExternalMemory memory{};
};

struct DpaThread : softdpu_dpa_thread {
    explicit DpaThread(DpaProcess& owner) : process(owner) {}

    DpaProcess& process;
    WorkQueue* queues = nullptr;  ///< The head of the list of queues that this thread has claimed.
    uint64_t result = 0;
    std::thread thread;
};

/// Null on the host's threads.
extern __thread DpaThread* current_thread __attribute__((tls_model("initial-exec")));

class DpaProcess : public flexio_process {
public:
    static constexpr uint32_t kMaxThreads = 256;
    static constexpr uint32_t kMaxExports = 1 << 16;

    static Status check_device(const Device& device);
    explicit DpaProcess(Device& device) : device_(device), use_(std::in_place, device) {}
    Status check_idle();
    const Device& device() const { return device_; }
    /// Whether this is a forked child, which lacks the threads and may find locks held. There, clean-up calls do
    /// nothing, and all other calls on the process and its contexts fail.
    bool inherited() const { return origin_.inherited(); }
    Status check_own() const;

    Status start(softdpu_dpa_kernel_cb_t kernel, void* argument, softdpu_dpa_thread*& started);
    Status join(DpaThread& thread, uint64_t* result);

    /// Assigns the object a device address. Addresses are never reused.
    Status add_export(ExportedObject object, doca_flow_dpa_addr& address);
    /// Invalidates the address. Running DPA threads may still use the object, so it is freed after the last is joined.
    void remove_export(doca_flow_dpa_addr address);
    /// A lock-free lookup for DPA threads. Returns null if nothing is exported at the address.
    const ExportedObject* find(doca_flow_dpa_addr address) const {
        const ExportedObject* object = load_acquire(slots_[static_cast<uint32_t>(address % kMaxExports)]);
        return object != nullptr && object->address == address ? object : nullptr;
    }

    std::atomic<uint32_t> contexts{0};

private:
    OwnerProcess origin_;
    const Device& device_;
    std::optional<UseGuard<Device>> use_;
    SharedArray<const ExportedObject*> slots_ = make_shared_array<const ExportedObject*>(kMaxExports);
    Mutex mutex_;
    std::list<DpaThread> threads_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<std::unique_ptr<const ExportedObject>> objects_ SOFTDPU_GUARDED_BY(mutex_);  ///< By slot.
    std::vector<uint32_t> free_slots_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<std::unique_ptr<const ExportedObject>> removed_ SOFTDPU_GUARDED_BY(mutex_);
    /// Releases the device in a forked child, so that the child can close it.
    Hook after_fork_{ProcessEvent::kForked, [this] { use_.reset(); }};
};

}  // namespace softdpu::flow::dpa
