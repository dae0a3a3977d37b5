// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/dpa/process.hpp"

#include "runtime/base/thread.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::flow::dpa {

__thread DpaThread* current_thread = nullptr;

Status DpaProcess::check_device(const Device& device) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kFlowDpa));
    if (device.identity().type != DOCA_PCI_FUNC_TYPE_SF) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_SUPPORTED, "aux/{} is a sub-function, which has no DPA; use its parent {}",
                device.identity().index, device.identity().address.text());
}

Status DpaProcess::check_own() const {
    if (!inherited()) return DOCA_SUCCESS;
    diag::report(diag::Rule::kInheritedHandle, {handle_of<flexio_process>(this)},
                 "a forked child used its parent's DPA process");
    return fail(DOCA_ERROR_BAD_STATE, "the DPA process is the parent's; create one after fork");
}

Status DpaProcess::check_idle() {
    const MutexLock lock(mutex_);
    if (contexts == 0 && threads_.empty()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_IN_USE, "the process still has {} contexts, and {} threads that were not joined",
                contexts.load(), threads_.size());
}

Status DpaProcess::start(softdpu_dpa_kernel_cb_t kernel, void* argument, softdpu_dpa_thread*& started) {
    SOFTDPU_TRY(check_own());
    const MutexLock lock(mutex_);
    if (threads_.size() == kMaxThreads) return fail(DOCA_ERROR_FULL, "the DPA has all of its {} threads", kMaxThreads);
    std::list<DpaThread> made;
    DpaThread& thread = made.emplace_back(*this);
    thread.thread = start_thread("softdpu-dpa", [&thread, kernel, argument] {
        current_thread = &thread;
        thread.result = kernel(argument);
        WorkQueue::release_all(thread);
    });
    threads_.splice(threads_.end(), made);
    started = &thread;
    return DOCA_SUCCESS;
}

Status DpaProcess::join(DpaThread& thread, uint64_t* result) {
    if (inherited()) return result == nullptr ? DOCA_SUCCESS : check_own();
    if (&thread == current_thread) return fail(DOCA_ERROR_NOT_PERMITTED, "a thread cannot wait for itself");
    thread.thread.join();
    if (result != nullptr) *result = thread.result;
    const MutexLock lock(mutex_);
    threads_.remove_if([&](const DpaThread& other) { return &other == &thread; });
    if (threads_.empty()) removed_.clear();
    return DOCA_SUCCESS;
}

Status DpaProcess::add_export(ExportedObject object, doca_flow_dpa_addr& address) {
    static std::atomic<uint64_t> exports_made{0};
    const MutexLock lock(mutex_);
    if (free_slots_.empty()) {
        if (objects_.size() == kMaxExports)
            return fail(DOCA_ERROR_FULL, "the process has all of its {} exported pipes and resources", kMaxExports);
        objects_.emplace_back();
        free_slots_.push_back(static_cast<uint32_t>(objects_.size() - 1));
    }
    const uint32_t slot = free_slots_.back();
    object.address = ++exports_made * kMaxExports + slot;
    objects_[slot] = std::make_unique<ExportedObject>(std::move(object));
    free_slots_.pop_back();
    store_release(slots_[slot], objects_[slot].get());
    address = objects_[slot]->address;
    return DOCA_SUCCESS;
}

void DpaProcess::remove_export(doca_flow_dpa_addr address) {
    const auto slot = static_cast<uint32_t>(address % kMaxExports);
    const MutexLock lock(mutex_);
    store_release(slots_[slot], nullptr);
    removed_.push_back(std::move(objects_[slot]));
    free_slots_.push_back(slot);
    if (threads_.empty()) removed_.clear();
}

}  // namespace softdpu::flow::dpa
