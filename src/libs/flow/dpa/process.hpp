// SPDX-License-Identifier: Apache-2.0
// The emulated DPA: its threads, and the addresses that they may use.
#pragma once

#include <softdpu/dpa.h>

#include <list>
#include <optional>
#include <thread>

#include "libs/flow/dpa/target.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/device/device.hpp"

namespace softdpu::flow::dpa {
class Process;
}
struct flexio_process : softdpu::Handle<flexio_process, softdpu::flow::dpa::Process> {};
struct softdpu_dpa_thread : softdpu::Handle<softdpu_dpa_thread, softdpu::flow::dpa::Thread> {};

namespace softdpu::flow::dpa {

struct Thread : softdpu_dpa_thread {
    explicit Thread(Process& owner) : process(owner) {}

    Process& process;
    WorkQueue* queues = nullptr;  ///< Those that it has claimed, as a list.
    uint64_t result = 0;
    std::thread thread;
};

/// Null on the host's threads.
extern __thread Thread* current_thread __attribute__((tls_model("initial-exec")));

class Process : public flexio_process {
public:
    static constexpr uint32_t kMaxThreads = 256;
    static constexpr uint32_t kMaxTargets = 1 << 16;

    static Status check_device(const Device& device);
    explicit Process(Device& device) : device_(device), use_(std::in_place, device) {}
    Status check_idle();
    const Device& device() const { return device_; }
    /// A forked child lacks the threads, and may find the locks held. It cannot use the process or its contexts, and
    /// the calls that clean up do nothing.
    bool inherited() const { return origin_.inherited(); }
    Status check_own() const;

    Status start(softdpu_dpa_kernel_cb_t kernel, void* argument, softdpu_dpa_thread*& started);
    Status join(Thread& thread, uint64_t* result);

    /// Gives the target an address, which is never used again.
    Status publish(Target target, doca_flow_dpa_addr& address);
    /// Threads may be using the target, so it is freed once there are none.
    void withdraw(doca_flow_dpa_addr address);
    /// For DPA threads. Null if the address is not in use.
    const Target* find(doca_flow_dpa_addr address) const {
        const Target* target = peek(slots_[static_cast<uint32_t>(address % kMaxTargets)]);
        return target != nullptr && target->address == address ? target : nullptr;
    }

    std::atomic<uint32_t> contexts{0};

private:
    Origin origin_;
    const Device& device_;
    std::optional<Use<Device>> use_;
    Cells<const Target*> slots_ = make_cells<const Target*>(kMaxTargets);
    Mutex mutex_;
    std::list<Thread> threads_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<std::unique_ptr<const Target>> targets_ SOFTDPU_GUARDED_BY(mutex_);  ///< By slot.
    std::vector<uint32_t> free_slots_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<std::unique_ptr<const Target>> withdrawn_ SOFTDPU_GUARDED_BY(mutex_);
    /// A forked child may close the device.
    Hook after_fork_{Moment::kForked, [this] { use_.reset(); }};
};

}  // namespace softdpu::flow::dpa
