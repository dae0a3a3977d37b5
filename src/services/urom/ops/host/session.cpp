// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/host/session.hpp"

#include <doca_buf.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <poll.h>
#include <sched.h>
#include <softdpu/urom.h>
#include <unistd.h>

#include <cstring>

namespace softdpu::urom::ops {
namespace {

/// Added to the group's timeout, to allow for the worker's local work.
constexpr std::chrono::seconds kWorkerTimeout{30};
/// How long to spin before sleeping: about the time of a small operation. For longer ones, sleeping costs less.
constexpr std::chrono::microseconds kSpin{30};
/// A worker that is silent for this many checks is probed. After as many more, it is considered lost.
constexpr uint32_t kChecksPerTimeout = 4;
constexpr uint32_t kMinCheckMilliseconds = 50;

}  // namespace

WorkerSession::~WorkerSession() {
    const auto close = [this](auto* object, auto as_ctx, auto destroy) {
        if (object == nullptr) return;
        stop(as_ctx(object));
        std::ignore = destroy(object);
    };
    close(domain_, doca_urom_domain_as_ctx, doca_urom_domain_destroy);
    close(worker_, doca_urom_worker_as_ctx, doca_urom_worker_destroy);
    close(service_, doca_urom_service_as_ctx, doca_urom_service_destroy);
    if (engine_ != nullptr) std::ignore = doca_pe_destroy(engine_);
    if (own_device_ != nullptr) std::ignore = doca_dev_close(own_device_);
}

Status WorkerSession::open(const softdpu_urom_config& config) {
    timeout_ = kWorkerTimeout + std::chrono::milliseconds(config.timeout_ms);
    check_interval_ = std::chrono::milliseconds(std::max(config.timeout_ms / kChecksPerTimeout, kMinCheckMilliseconds));
    slots_.resize(config.max_requests);
    for (uint32_t index = config.max_requests; index-- > 0;) free_.push_back(index);

    if (config.dev == nullptr) SOFTDPU_TRY(open_device());
    SOFTDPU_TRY(doca_pe_create(&engine_));
    SOFTDPU_TRY(doca_pe_set_event_mode(engine_, DOCA_PE_EVENT_MODE_PROGRESS_ALL));
    SOFTDPU_TRY(doca_urom_service_create(&service_));
    SOFTDPU_TRY(doca_urom_service_set_dev(service_, config.dev != nullptr ? config.dev : own_device_));
    SOFTDPU_TRY(start(doca_urom_service_as_ctx(service_), "service"));
    SOFTDPU_TRY(find_plugin());

    SOFTDPU_TRY(doca_urom_worker_create(&worker_));
    SOFTDPU_TRY(doca_urom_worker_set_service(worker_, service_));
    SOFTDPU_TRY(doca_urom_worker_set_plugins(worker_, plugin_));
    SOFTDPU_TRY(doca_urom_worker_set_max_inflight_tasks(worker_, 2 * config.max_requests));
    SOFTDPU_TRY(doca_ctx_set_user_data(doca_urom_worker_as_ctx(worker_), {.ptr = this}));
    if (config.worker_id != 0) SOFTDPU_TRY(doca_urom_worker_set_id(worker_, config.worker_id));
    if (config.cpuset != nullptr) SOFTDPU_TRY(doca_urom_worker_set_cpuset(worker_, *config.cpuset));
    SOFTDPU_TRY(start(doca_urom_worker_as_ctx(worker_), "worker"));

    doca_urom_worker_cmd_task* task = nullptr;
    SOFTDPU_TRY(doca_urom_worker_cmd_task_allocate_init(worker_, plugin_, &task));
    std::ignore = doca_buf_get_data_len(doca_urom_worker_cmd_task_get_payload(task), &capacity_);
    std::ignore = doca_urom_worker_cmd_task_release(task);
    if (capacity_ >= sizeof(OpCommand)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_SUPPORTED, "the daemon's --max-msg-size is too small; use {} or more",
                sizeof(urom_worker_cmd) + sizeof(OpCommand));
}

Status WorkerSession::open_device() {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    SOFTDPU_TRY(doca_devinfo_create_list(&list, &count));
    // The DPU's physical functions are those with representors.
    doca_devinfo** found = std::find_if(list, list + count, [](doca_devinfo* device) {
        uint8_t lists_representors = 0;
        doca_pci_func_type type{};
        std::ignore = doca_devinfo_rep_cap_is_filter_net_supported(device, &lists_representors);
        std::ignore = doca_devinfo_get_pci_func_type(device, &type);
        return lists_representors == 0 && type == DOCA_PCI_FUNC_TYPE_PF;
    });
    const Status status = found != list + count
                              ? doca_dev_open(*found, &own_device_)
                              : fail(DOCA_ERROR_NOT_FOUND, "this side has none of the host's functions (SOFTDPU_SIDE)");
    std::ignore = doca_devinfo_destroy_list(list);
    return status;
}

Status WorkerSession::find_plugin() {
    const doca_urom_service_plugin_info* plugins = nullptr;
    size_t count = 0;
    if (doca_urom_service_get_plugins_list(service_, &plugins, &count) != DOCA_SUCCESS) count = 0;
    for (const doca_urom_service_plugin_info& plugin : std::span(plugins, count)) {
        if (plugin.plugin_name != kPluginName) continue;
        plugin_ = plugin.id;
        if (plugin.version == kPluginVersion) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the daemon's {} has version {}, and this library has {}", kPluginName,
                    plugin.version, kPluginVersion);
    }
    return fail(DOCA_ERROR_NOT_SUPPORTED, "the daemon has no plugin {}", kPluginName);
}

Status WorkerSession::start_domain(doca_urom_domain_oob_coll oob, std::span<BufferKey> keys) {
    uint64_t id = oob.oob_index;
    SOFTDPU_TRY(doca_urom_domain_create(&domain_));
    SOFTDPU_TRY(doca_urom_domain_set_oob(domain_, &oob));
    SOFTDPU_TRY(doca_urom_domain_set_workers(domain_, &id, &worker_, 1));
    if (!keys.empty()) SOFTDPU_TRY(doca_urom_domain_set_buffers_count(domain_, keys.size()));
    for (BufferKey& key : keys) {
        SOFTDPU_TRY(doca_urom_domain_add_buffer(domain_, reinterpret_cast<void*>(key.address), key.length, &key, 0,
                                                &key, sizeof(key)));
    }
    return start(doca_urom_domain_as_ctx(domain_), "domain");
}

Status WorkerSession::start(doca_ctx* context, const char* what) {
    SOFTDPU_TRY(doca_pe_connect_ctx(engine_, context));
    if (const Status status = doca_ctx_start(context); status != DOCA_ERROR_IN_PROGRESS) return status;
    // The program's oob calls cannot wake this thread, so it polls with short sleeps.
    for (const link::Deadline deadline = link::deadline_after(timeout_);
         context_state(context) == DOCA_CTX_STATE_STARTING;) {
        if (RunClock::now() > deadline) {
            return fail(DOCA_ERROR_TIME_OUT, "the {} has not started in {} ms", what, timeout_.count());
        }
        if (doca_pe_progress(engine_) == 0) ::usleep(200);
    }
    if (context_state(context) == DOCA_CTX_STATE_RUNNING) return DOCA_SUCCESS;
    // The daemon may refuse a service or a worker. A domain fails because some rank's worker is lost.
    return fail(domain_ != nullptr ? DOCA_ERROR_IO_FAILED : DOCA_ERROR_INITIALIZATION,
                "the {} did not start; see the daemon's log", what);
}

void WorkerSession::stop(doca_ctx* context) {
    if (context_state(context) == DOCA_CTX_STATE_IDLE) return;
    if (context_state(context) != DOCA_CTX_STATE_STOPPING) std::ignore = doca_ctx_stop(context);
    progress_until([&] { return context_state(context) == DOCA_CTX_STATE_IDLE; }, link::deadline_after(timeout_));
}

bool WorkerSession::has_worker() const {
    return context_state(doca_urom_worker_as_ctx(worker_)) == DOCA_CTX_STATE_RUNNING;
}

Status WorkerSession::submit(const OpCommand& operation, link::Bytes arguments, Outcome outcome,
                             softdpu_urom_request& request) {
    if (free_.empty()) {
        return full_(DOCA_ERROR_AGAIN, "all {} requests are in use; end one with test or wait", slots_.size());
    }
    RequestSlot& slot = slots_[free_.back()];
    // One entry of the daemon's queue is reserved for `control_slot_`. DOCA does not report the queue's depth, so a
    // request that goes deeper than any before is sent behind a probe, which occupies that entry.
    const bool deeper = in_flight_ >= known_depth_ && has_worker();
    if (deeper && depth_is_exact_) {
        std::ignore = softdpu_urom_worker_count_refusal(worker_);
        doca_pe_progress(engine_);
        return DOCA_ERROR_AGAIN;
    }
    OpCommand command = operation;
    SOFTDPU_TRY(send_early_arguments(command, arguments));
    if (deeper) probe();
    const Status status = send(slot, command.opcode, link::bytes_of(command), arguments);
    depth_is_exact_ |= deeper && status == DOCA_ERROR_AGAIN;
    SOFTDPU_TRY(status);
    slot.outcome = std::move(outcome);
    known_depth_ = std::max(known_depth_, ++in_flight_);
    request = uint64_t{++slot.generation} << 32 | free_.back();
    free_.pop_back();
    return DOCA_SUCCESS;
}

Status WorkerSession::send_early_arguments(OpCommand& command, link::Bytes& arguments) {
    while (sizeof(command) + arguments.size() > capacity_) {
        const link::Bytes piece = arguments.first(std::min(arguments.size(), capacity_ - sizeof(ArgumentsCommand)));
        const ArgumentsCommand head{.offset = command.earlier_arguments};
        SOFTDPU_TRY(exchange(Opcode::kArguments, link::bytes_of(head), piece, {}));
        command.earlier_arguments += static_cast<uint32_t>(piece.size());
        arguments = arguments.subspan(piece.size());
    }
    return DOCA_SUCCESS;
}

Status WorkerSession::send(RequestSlot& slot, Opcode opcode, link::Bytes head, link::Bytes arguments) {
    if (!has_worker()) {
        note_loss();
        return fail(DOCA_ERROR_IO_FAILED, "this rank's worker has gone");
    }
    doca_urom_worker_cmd_task* task = nullptr;
    SOFTDPU_TRY(doca_urom_worker_cmd_task_allocate_init(worker_, plugin_, &task));
    doca_urom_worker_cmd_task_set_cb(task, on_reply);
    doca_task_set_user_data(doca_urom_worker_cmd_task_as_task(task), {.ptr = &slot});
    doca_buf* payload = doca_urom_worker_cmd_task_get_payload(task);
    void* data = nullptr;
    std::ignore = doca_buf_get_data(payload, &data);
    Status status = doca_buf_set_data(payload, data, head.size() + arguments.size());
    if (status == DOCA_SUCCESS) {
        std::ranges::copy(arguments, std::ranges::copy(head, static_cast<uint8_t*>(data)).out);
        status = doca_task_submit(doca_urom_worker_cmd_task_as_task(task));
    }
    if (status != DOCA_SUCCESS) {
        std::ignore = doca_urom_worker_cmd_task_release(task);
        if (status == DOCA_ERROR_AGAIN) doca_pe_progress(engine_);
        return status;
    }
    slot.state = RequestSlot::State::kInFlight;
    slot.opcode = opcode;
    return DOCA_SUCCESS;
}

void WorkerSession::on_reply(doca_urom_worker_cmd_task* task, doca_data task_data, doca_data context_data) {
    RequestSlot& slot = *static_cast<RequestSlot*>(task_data.ptr);
    WorkerSession& session = *static_cast<WorkerSession*>(context_data.ptr);
    session.silent_checks_ = 0;
    if (&slot != &session.control_slot_) {
        --session.in_flight_;
        if (!std::exchange(slot.is_listed, true))
            session.replied_.push_back(static_cast<uint32_t>(&slot - session.slots_.data()));
    }
    slot.state = RequestSlot::State::kReplied;
    slot.status = doca_task_get_status(doca_urom_worker_cmd_task_as_task(task));
    void* data = nullptr;
    size_t length = 0;
    if (const doca_buf* response = doca_urom_worker_cmd_task_get_response(task)) {
        std::ignore = doca_buf_get_data(response, &data);
        std::ignore = doca_buf_get_data_len(response, &length);
    }
    slot.reply.assign(static_cast<const char*>(data), length);
    if (session.aborted_ && slot.status != DOCA_SUCCESS) {
        slot.status = DOCA_ERROR_IO_FAILED;
        slot.reply = "this rank's worker does not answer";
    }
    if (session.is_lost_ && slot.status == DOCA_SUCCESS && slot.opcode < Opcode::kAttach) {
        slot.status = DOCA_ERROR_IO_FAILED;
        slot.reply = "a rank or a worker was lost before it ended";
    }
    std::ignore = doca_urom_worker_cmd_task_release(task);
}

void WorkerSession::note_loss() {
    if (!std::exchange(is_lost_, true)) on_loss_();
}

void WorkerSession::probe() {
    if (control_slot_.state == RequestSlot::State::kInFlight) return;
    std::ignore = send(control_slot_, Opcode::kCounters, link::bytes_of(OpCommand{.opcode = Opcode::kCounters}));
}

// Counts checks instead of measuring time, so that a host that was itself stalled does not blame its worker.
void WorkerSession::check_liveness() {
    const link::Deadline now = RunClock::now();
    if (now < next_check_) return;
    next_check_ = now + check_interval_;
    if (!has_worker() || ++silent_checks_ <= kChecksPerTimeout) return;
    if (control_slot_.state != RequestSlot::State::kInFlight) {
        silent_checks_ = kChecksPerTimeout + 1;
        probe();
    } else if (silent_checks_ > 2 * kChecksPerTimeout) {
        abort_worker();
    }
}

void WorkerSession::abort_worker() {
    aborted_ = true;
    note_loss();
    std::ignore = doca_ctx_stop(doca_urom_worker_as_ctx(worker_));
}

Status WorkerSession::finish(RequestSlot& slot) {
    slot.state = RequestSlot::State::kFree;
    if (&slot != &control_slot_) free_.push_back(static_cast<uint32_t>(&slot - slots_.data()));
    const Outcome outcome = std::exchange(slot.outcome, {});
    if (slot.status != DOCA_SUCCESS) {
        if (slot.status == DOCA_ERROR_IO_FAILED) note_loss();
        return fail(slot.status, "the {} failed: {}", name_of(slot.opcode),
                    slot.reply.empty() ? "this rank's worker has gone" : slot.reply.c_str());
    }
    std::copy_n(slot.reply.begin(), std::min(slot.reply.size(), outcome.result.size()), outcome.result.begin());
    if (outcome.on_success) outcome.on_success();
    return DOCA_SUCCESS;
}

WorkerSession::RequestSlot* WorkerSession::find(softdpu_urom_request request) {
    const auto index = static_cast<uint32_t>(request);
    if (index < slots_.size() && slots_[index].state != RequestSlot::State::kFree &&
        slots_[index].generation == request >> 32) {
        return &slots_[index];
    }
    log_error(DOCA_ERROR_INVALID_VALUE, "request {:#x} has ended, or is not this group's", request);
    return nullptr;
}

Status WorkerSession::test(softdpu_urom_request request) {
    RequestSlot* slot = find(request);
    if (slot == nullptr) return DOCA_ERROR_INVALID_VALUE;
    while (slot->state == RequestSlot::State::kInFlight) {
        if (doca_pe_progress(engine_) != 0) continue;
        check_liveness();
        return DOCA_ERROR_IN_PROGRESS;
    }
    return finish(*slot);
}

WorkerSession::RequestSlot* WorkerSession::first_replied() {
    for (; !replied_.empty(); replied_.pop_front()) {
        RequestSlot& slot = slots_[replied_.front()];
        if (slot.state == RequestSlot::State::kReplied) return &slot;
        slot.is_listed = false;
    }
    return nullptr;
}

Status WorkerSession::test_any(softdpu_urom_request& request) {
    while (first_replied() == nullptr) {
        if (doca_pe_progress(engine_) != 0) continue;
        if (in_flight_ > 0) check_liveness();
        return DOCA_ERROR_IN_PROGRESS;
    }
    RequestSlot& slot = *first_replied();
    request = uint64_t{slot.generation} << 32 | replied_.front();
    return finish(slot);
}

Status WorkerSession::arm(int& descriptor) {
    if (first_replied() != nullptr) return DOCA_ERROR_AGAIN;
    SOFTDPU_TRY(doca_pe_get_notification_handle(engine_, &descriptor));
    return doca_pe_request_notification(engine_);
}

Status WorkerSession::wait(softdpu_urom_request request) {
    RequestSlot* slot = find(request);
    if (slot == nullptr) return DOCA_ERROR_INVALID_VALUE;
    const auto replied = [slot] { return slot->state != RequestSlot::State::kInFlight; };
    while (!progress_until(replied, next_check_)) check_liveness();
    return finish(*slot);
}

Status WorkerSession::call(OpCommand command, link::Bytes arguments, std::span<uint8_t> result) {
    SOFTDPU_TRY(send_early_arguments(command, arguments));
    return exchange(command.opcode, link::bytes_of(command), arguments, result);
}

Status WorkerSession::exchange(Opcode opcode, link::Bytes head, link::Bytes arguments, std::span<uint8_t> result) {
    const link::Deadline deadline = link::deadline_after(timeout_);
    const auto replied = [this] { return control_slot_.state != RequestSlot::State::kInFlight; };
    if (progress_until(replied, deadline)) {  // A probe may be in flight.
        SOFTDPU_TRY(send(control_slot_, opcode, head, arguments));
        control_slot_.outcome.result = result;
        if (progress_until(replied, deadline)) return finish(control_slot_);
    }
    abort_worker();
    return fail(DOCA_ERROR_IO_FAILED, "this rank's worker has not answered in {} ms", timeout_.count());
}

bool WorkerSession::progress_until(const std::function<bool()>& done, link::Deadline deadline) {
    for (const link::Deadline sleep_at = RunClock::now() + kSpin; !done();) {
        if (doca_pe_progress(engine_) != 0 || done()) continue;
        const link::Deadline now = RunClock::now();
        if (now > deadline) return false;
        if (now < sleep_at) {
            ::sched_yield();
            continue;
        }
        doca_notification_handle_t handle{};
        std::ignore = doca_pe_get_notification_handle(engine_, &handle);
        std::ignore = doca_pe_request_notification(engine_);
        link::await(handle, POLLIN, deadline);
        std::ignore = doca_pe_clear_notification(engine_, handle);
    }
    return true;
}

}  // namespace softdpu::urom::ops
