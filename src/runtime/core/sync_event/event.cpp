// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/event.hpp"

#include <bit>

#include "runtime/core/memory/export_label.hpp"

namespace softdpu::sync_event {
namespace {

Event& event_of(const Task& task) { return static_cast<Event&>(task.context()); }

bool is_task_mask(uint64_t mask) {
    if (mask == 0) return true;
    const int shift = std::countr_zero(mask);
    const int width = std::popcount(mask);
    return shift % 8 == 0 && width >= 8 && std::has_single_bit(static_cast<unsigned>(width)) &&
           std::countr_one(mask >> shift) == width;
}

}  // namespace

Status Event::create_imported(Device& device, link::Bytes descriptor, doca_sync_event*& made) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kSyncEventPci));
    auto event = std::make_unique<Event>();
    SOFTDPU_TRY(open_remote_value(descriptor, event->remote_));
    event->set_device(device);
    made = event.release();
    return DOCA_SUCCESS;
}

Status Event::stop_and_destroy() {
    if (standalone_) SOFTDPU_TRY(stop_standalone());
    return destroy();
}

void Event::on_inherited() {
    value_ = nullptr;
    standalone_ = false;
    other_devices_.clear();
}

Status Event::check_configurable() const {
    if (remote_ != nullptr)
        return fail(DOCA_ERROR_NOT_PERMITTED, "the sync event is imported; it cannot be configured");
    return value_ == nullptr ? DOCA_SUCCESS
                             : fail(DOCA_ERROR_BAD_STATE, "the sync event is started; configure it first");
}

Status Event::check_started() const {
    if (value_ != nullptr) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_own());
    return fail(DOCA_ERROR_BAD_STATE, "the sync event is not started");
}

Status Event::check_not_standalone() const {
    if (!standalone_) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the sync event was started by doca_sync_event_start, and so is no context");
}

Status Event::add_location(LocationRole role, Device* device) {
    SOFTDPU_TRY(check_configurable());
    if (device != nullptr) {
        SOFTDPU_TRY(device->check_open());
        SOFTDPU_TRY(device->require(Cap::kSyncEventLocal));
        if (has_device()) {
            other_devices_.emplace_back(*device);
        } else {
            set_device(*device);
        }
    }
    (role == LocationRole::kPublisher ? has_publisher_ : has_subscriber_) = true;
    return DOCA_SUCCESS;
}

Status Event::add_net_publisher() {
    SOFTDPU_TRY(add_location(LocationRole::kPublisher, nullptr));
    has_net_publisher_ = true;
    return DOCA_SUCCESS;
}

Status Event::set_storage(void* address) {
    SOFTDPU_TRY(check_configurable());
    if (reinterpret_cast<uintptr_t>(address) % sizeof(uint64_t) != 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the value's address is {}; it must be a multiple of 8", address);
    storage_ = static_cast<uint64_t*>(address);
    storage_exportable_ = true;
    return DOCA_SUCCESS;
}

Status Event::set_storage_buf(const Buf& buf) {
    constexpr uint32_t kNeeded = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ |
                                 DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC;
    SOFTDPU_TRY(buf.check_live());
    if (buf.mmap().imported() != nullptr)
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the buffer is in an imported mmap; import the sync event instead");
    if (buf.next() != nullptr || buf.data_length() != sizeof(uint64_t)) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the list has {} buffers, the first with {} bytes of data; it must be 1, with 8", buf.list_length(),
                    buf.data_length());
    }
    if (!buf.mmap().permits(kNeeded)) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the buffer's mmap needs DOCA_ACCESS_FLAG_LOCAL_READ_WRITE, RDMA_READ, RDMA_WRITE and RDMA_ATOMIC");
    }
    SOFTDPU_TRY(set_storage(buf.data()));
    storage_exportable_ = buf.mmap().permits(DOCA_ACCESS_FLAG_PCI_READ_WRITE);
    return DOCA_SUCCESS;
}

Status Event::open_value() {
    if (remote_ != nullptr) {
        value_ = remote_.get();
        return DOCA_SUCCESS;
    }
    if (!has_publisher_ || !has_subscriber_) {
        return fail(DOCA_ERROR_BAD_STATE, "the sync event has no {} location; add one first",
                    has_publisher_ ? "subscriber" : "publisher");
    }
    if (!has_device()) return fail(DOCA_ERROR_BAD_STATE, "the sync event has no CPU location; add one first");
    local_ = std::make_unique<LocalValue>(*storage_, storage_ != &own_value_);
    value_ = local_.get();
    return DOCA_SUCCESS;
}

void Event::close_value() {
    const MutexLock lock(mutex_);
    spare_watches_.clear();
    net_descriptor_.clear();
    value_ = nullptr;
    local_.reset();
}

Status Event::start_standalone() {
    if (standalone_) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_own());
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(open_value());
    standalone_ = true;
    return DOCA_SUCCESS;
}

Status Event::stop_standalone() {
    if (!standalone_) return check_idle();
    SOFTDPU_TRY(check_stoppable());
    close_value();
    standalone_ = false;
    return DOCA_SUCCESS;
}

Status Event::check_stoppable() {
    const uint32_t count = waiting_threads_;
    return count == 0 ? DOCA_SUCCESS : fail(DOCA_ERROR_IN_USE, "{} threads still wait for the sync event", count);
}

Status Event::on_start() {
    SOFTDPU_TRY(check_not_standalone());
    SOFTDPU_TRY(open_value());
    const Status status = watch_for_tasks();
    if (status != DOCA_SUCCESS) on_idle();
    return status;
}

Status Event::watch_for_tasks() {
    if (!equal_waits.configured() && !unequal_waits.configured()) return DOCA_SUCCESS;
    waits_.reserve(size_t{equal_waits.count()} + unequal_waits.count());
    SOFTDPU_TRY(value_->watch(watch_));
    // The engine would notice the descriptor too, but perhaps not in the progress call that follows an update.
    watch_->on_wakeup = [this] { engine()->rouse(*this); };
    for (const int fd : watch_->descriptors()) {
        if (fd >= 0) SOFTDPU_TRY(watch(fd));
    }
    return DOCA_SUCCESS;
}

void Event::on_idle() {
    if (watch_ != nullptr) {
        for (const int fd : watch_->descriptors()) {
            if (fd >= 0) engine()->unwatch(fd);
        }
    }
    watch_.reset();
    close_value();
}

Status Event::export_pci(const Device& device, link::Bytes& descriptor) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kSyncEventPci));
    if (remote_ != nullptr) return fail(DOCA_ERROR_NOT_PERMITTED, "the sync event is imported; it cannot be exported");
    SOFTDPU_TRY(check_started());
    if (!storage_exportable_)
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the mmap of the sync event's buffer lacks DOCA_ACCESS_FLAG_PCI_READ_WRITE");
    return local_->export_value(descriptor);
}

Status Event::export_net(link::Bytes& descriptor) {
    if (remote_ != nullptr) return fail(DOCA_ERROR_NOT_PERMITTED, "the sync event is imported; it cannot be exported");
    SOFTDPU_TRY(check_started());
    SOFTDPU_TRY(device().require(Cap::kRdma));
    if (!has_net_publisher_) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the sync event needs doca_sync_event_add_publisher_location_remote_net before its start");
    }
    if (net_descriptor_.empty()) {
        link::NodeRoute route;
        SOFTDPU_TRY(link::NodeRoute::own(route));
        SOFTDPU_TRY(local_->export_value(descriptor));
        net_descriptor_ = link::NetDescriptor::encode(kSyncEventDescriptor, descriptor, route);
    }
    descriptor = net_descriptor_;
    return DOCA_SUCCESS;
}

Status Event::apply(link::Atomic operation, uint64_t operand, uint64_t& old) {
    SOFTDPU_TRY(check_started());
    return value_->apply(operation, operand, old);
}

Status Event::wait(const WaitCondition& condition) {
    SOFTDPU_TRY(check_started());
    if (state() == DOCA_CTX_STATE_STOPPING) return check_running();
    const ScopedIncrement counted(waiting_threads_);  // Also undone if the thread is cancelled while it sleeps.
    std::list<std::unique_ptr<ValueWatch>> borrowed;
    if (const MutexLock lock(mutex_); !spare_watches_.empty())
        borrowed.splice(borrowed.end(), spare_watches_, spare_watches_.begin());
    if (borrowed.empty()) SOFTDPU_TRY(value_->watch(borrowed.emplace_back()));
    const Status status = borrowed.front()->wait(condition);
    const MutexLock lock(mutex_);
    spare_watches_.splice(spare_watches_.end(), borrowed);
    return status;
}

void Event::begin_wait(WaitTask& task) {
    watch_->set_has_waiter(true);
    watch_->changed();
    check_waits(&task);
}

void Event::check_waits(WaitTask* new_wait) {
    uint64_t value = 0;
    const Status status = watch_->read(value);
    for (const uint64_t earlier : watch_->history) {
        if (status == DOCA_SUCCESS) end_waits(status, earlier);
    }
    end_waits(status, value);
    if (new_wait != nullptr) {
        const bool ends = status != DOCA_SUCCESS || new_wait->condition.holds(value);
        ends ? tasks().complete(*new_wait, status) : waits_.add(*new_wait);
    }
    watch_->set_has_waiter(!waits_.empty());
    // If the engine is already armed, the watch either is not, or has just consumed its wake-up.
    schedule();
}

void Event::end_waits(Status status, uint64_t value) {
    for (WaitTask* task : status == DOCA_SUCCESS ? waits_.take_satisfied(value) : waits_.take_all())
        tasks().complete(*task, status);
}

bool Event::poll() {
    if (watch_ == nullptr || !watch_->changed() || waits_.empty()) return false;
    check_waits();
    // Programs take a progress call that returns 1 to mean that their callback has run.
    return tasks().step();
}

Status AtomicTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    Event& event = event_of(*this);
    uint64_t before = 0;
    SOFTDPU_TRY(event.apply(operation_, operand, before));
    if (old != nullptr) *old = before;
    if (operation_ == link::Atomic::kLoad) return DOCA_SUCCESS;
    // Complete the waits now, so that they see this value even if the next task replaces it, and end after this task.
    event.tasks().complete(*this, DOCA_SUCCESS);
    event.end_waits(DOCA_SUCCESS, operation_ == link::Atomic::kAdd ? before + operand : operand);
    return DOCA_ERROR_IN_PROGRESS;
}

Status WaitTask::validate() {
    if (is_task_mask(condition.mask)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the mask is {:#x}; it must be 0, 1, 2, 4 or 8 adjacent bytes of ones",
                condition.mask);
}

Status WaitTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    event_of(*this).begin_wait(*this);
    return DOCA_ERROR_IN_PROGRESS;
}

void WaitTask::on_cancel() { event_of(*this).forget_wait(*this); }

}  // namespace softdpu::sync_event
