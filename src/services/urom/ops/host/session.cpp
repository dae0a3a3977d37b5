// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/host/session.hpp"

#include <doca_buf.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <cstring>

namespace softdpu::urom::ops {
namespace {

/// Beyond the group's timeout, for what the worker does alone.
constexpr std::chrono::seconds kWorkerPatience{30};
/// About as long as a small operation takes. Sleeping costs less for any other.
constexpr std::chrono::microseconds kSpin{30};
/// A worker that is silent for this many looks is probed, and after as many again it is given up.
constexpr uint32_t kLooksPerTimeout = 4;
constexpr uint32_t kLeastMillisecondsPerLook = 50;

doca_ctx_states state_of(const doca_ctx* context) {
    doca_ctx_states state = DOCA_CTX_STATE_IDLE;
    doca_ctx_get_state(context, &state);
    return state;
}

}  // namespace

Session::~Session() {
    if (domain_ != nullptr) {
        stop(doca_urom_domain_as_ctx(domain_));
        doca_urom_domain_destroy(domain_);
    }
    if (worker_ != nullptr) {
        stop(doca_urom_worker_as_ctx(worker_));
        doca_urom_worker_destroy(worker_);
    }
    if (service_ != nullptr) {
        stop(doca_urom_service_as_ctx(service_));
        doca_urom_service_destroy(service_);
    }
    if (engine_ != nullptr) doca_pe_destroy(engine_);
    if (own_device_ != nullptr) doca_dev_close(own_device_);
}

Status Session::open(const softdpu_urom_config& config) {
    patience_ = kWorkerPatience + std::chrono::milliseconds(config.timeout_ms);
    look_interval_ =
        std::chrono::milliseconds(std::max(config.timeout_ms / kLooksPerTimeout, kLeastMillisecondsPerLook));
    records_.resize(config.max_requests);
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
    return start(doca_urom_worker_as_ctx(worker_), "worker");
}

Status Session::open_device() {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    SOFTDPU_TRY(doca_devinfo_create_list(&list, &count));
    // The DPU's physical functions are those with representors.
    doca_devinfo** found = std::find_if(list, list + count, [](doca_devinfo* device) {
        uint8_t lists_representors = 0;
        doca_pci_func_type type{};
        doca_devinfo_rep_cap_is_filter_net_supported(device, &lists_representors);
        doca_devinfo_get_pci_func_type(device, &type);
        return lists_representors == 0 && type == DOCA_PCI_FUNC_TYPE_PF;
    });
    const Status status = found != list + count
                              ? doca_dev_open(*found, &own_device_)
                              : fail(DOCA_ERROR_NOT_FOUND, "this side has none of the host's functions (SOFTDPU_SIDE)");
    doca_devinfo_destroy_list(list);
    return status;
}

Status Session::find_plugin() {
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

Status Session::start_domain(doca_urom_domain_oob_coll oob, std::span<BufferKey> keys) {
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

Status Session::start(doca_ctx* context, const char* what) {
    SOFTDPU_TRY(doca_pe_connect_ctx(engine_, context));
    if (const Status status = doca_ctx_start(context); status != DOCA_ERROR_IN_PROGRESS) return status;
    // The program's oob calls cannot wake this thread, so it naps.
    for (const link::Deadline deadline = link::in(patience_); state_of(context) == DOCA_CTX_STATE_STARTING;) {
        if (link::in({}) > deadline) {
            return fail(DOCA_ERROR_TIME_OUT, "the {} has not started in {} ms", what, patience_.count());
        }
        if (doca_pe_progress(engine_) == 0) ::usleep(200);
    }
    if (state_of(context) == DOCA_CTX_STATE_RUNNING) return DOCA_SUCCESS;
    // The daemon may refuse a service or a worker. A domain fails because some rank's worker is lost.
    return fail(domain_ != nullptr ? DOCA_ERROR_IO_FAILED : DOCA_ERROR_INITIALIZATION,
                "the {} did not start; see the daemon's log", what);
}

void Session::stop(doca_ctx* context) {
    if (state_of(context) == DOCA_CTX_STATE_IDLE) return;
    if (state_of(context) != DOCA_CTX_STATE_STOPPING) doca_ctx_stop(context);
    progress_until([&] { return state_of(context) == DOCA_CTX_STATE_IDLE; }, link::in(patience_));
}

bool Session::has_worker() const { return state_of(doca_urom_worker_as_ctx(worker_)) == DOCA_CTX_STATE_RUNNING; }

Status Session::submit(Kind kind, link::Bytes command, std::span<uint8_t> result, softdpu_urom_request& request) {
    if (free_.empty()) {
        return full_(DOCA_ERROR_AGAIN, "all {} requests are in use; end one with test or wait", records_.size());
    }
    Record& record = records_[free_.back()];
    // One entry of the daemon's queue is kept for `own_call_`. DOCA does not tell the depth, so a request that goes
    // deeper than any before is sent behind a probe, which holds that entry.
    const bool deeper = in_flight_ >= proven_room_ && has_worker();
    if (deeper && room_is_known_) {
        doca_pe_progress(engine_);
        return DOCA_ERROR_AGAIN;
    }
    if (deeper) probe();
    const Status status = send(record, kind, command, result);
    room_is_known_ |= deeper && status == DOCA_ERROR_AGAIN;
    SOFTDPU_TRY(status);
    proven_room_ = std::max(proven_room_, ++in_flight_);
    request = uint64_t{++record.generation} << 32 | free_.back();
    free_.pop_back();
    return DOCA_SUCCESS;
}

Status Session::send(Record& record, Kind kind, link::Bytes command, std::span<uint8_t> result) {
    if (!has_worker()) return fail(DOCA_ERROR_IO_FAILED, "this rank's worker has gone");
    doca_urom_worker_cmd_task* task = nullptr;
    SOFTDPU_TRY(doca_urom_worker_cmd_task_allocate_init(worker_, plugin_, &task));
    doca_urom_worker_cmd_task_set_cb(task, on_answer);
    doca_task_set_user_data(doca_urom_worker_cmd_task_as_task(task), {.ptr = &record});
    doca_buf* payload = doca_urom_worker_cmd_task_get_payload(task);
    void* data = nullptr;
    doca_buf_get_data(payload, &data);
    size_t room = 0;
    doca_buf_get_data_len(payload, &room);
    Status status = command.size() <= room
                        ? doca_buf_set_data(payload, data, command.size())
                        : fail(DOCA_ERROR_NOT_SUPPORTED, "the daemon's --max-msg-size is too small; use {} or more",
                               sizeof(urom_worker_cmd) + sizeof(Operation));
    if (status == DOCA_SUCCESS) {
        std::memcpy(data, command.data(), command.size());
        status = doca_task_submit(doca_urom_worker_cmd_task_as_task(task));
    }
    if (status != DOCA_SUCCESS) {
        doca_urom_worker_cmd_task_release(task);
        if (status == DOCA_ERROR_AGAIN) doca_pe_progress(engine_);
        return status;
    }
    record.state = Record::State::kInFlight;
    record.kind = kind;
    record.result = result;
    return DOCA_SUCCESS;
}

void Session::on_answer(doca_urom_worker_cmd_task* task, doca_data task_data, doca_data context_data) {
    Record& record = *static_cast<Record*>(task_data.ptr);
    Session& session = *static_cast<Session*>(context_data.ptr);
    session.silent_looks_ = 0;
    if (&record != &session.own_call_) --session.in_flight_;
    record.state = Record::State::kAnswered;
    record.status = doca_task_get_status(doca_urom_worker_cmd_task_as_task(task));
    void* data = nullptr;
    size_t length = 0;
    if (const doca_buf* response = doca_urom_worker_cmd_task_get_response(task)) {
        doca_buf_get_data(response, &data);
        doca_buf_get_data_len(response, &length);
    }
    record.answer.assign(static_cast<const char*>(data), length);
    if (session.gave_up_ && record.status != DOCA_SUCCESS) {
        record.status = DOCA_ERROR_IO_FAILED;
        record.answer = "this rank's worker does not answer";
    }
    doca_urom_worker_cmd_task_release(task);
}

void Session::probe() {
    if (own_call_.state == Record::State::kInFlight) return;
    send(own_call_, Kind::kCounters, link::bytes_of(Operation{.kind = Kind::kCounters}), {});
}

// Looks are counted, not timed, so that a host that was itself held up does not blame its worker.
void Session::watch_worker() {
    const link::Deadline now = link::in({});
    if (now < next_look_) return;
    next_look_ = now + look_interval_;
    if (!has_worker() || ++silent_looks_ <= kLooksPerTimeout) return;
    if (own_call_.state != Record::State::kInFlight) {
        silent_looks_ = kLooksPerTimeout + 1;
        probe();
    } else if (silent_looks_ > 2 * kLooksPerTimeout) {
        give_up();
    }
}

void Session::give_up() {
    gave_up_ = true;
    doca_ctx_stop(doca_urom_worker_as_ctx(worker_));
}

Status Session::finish(Record& record) {
    record.state = Record::State::kFree;
    if (&record != &own_call_) free_.push_back(static_cast<uint32_t>(&record - records_.data()));
    if (record.status != DOCA_SUCCESS) {
        return fail(record.status, "the {} failed: {}", name_of(record.kind),
                    record.answer.empty() ? "this rank's worker has gone" : record.answer.c_str());
    }
    std::copy_n(record.answer.begin(), std::min(record.answer.size(), record.result.size()), record.result.begin());
    return DOCA_SUCCESS;
}

Session::Record* Session::find(softdpu_urom_request request) {
    const auto index = static_cast<uint32_t>(request);
    if (index < records_.size() && records_[index].state != Record::State::kFree &&
        records_[index].generation == request >> 32) {
        return &records_[index];
    }
    fail(DOCA_ERROR_INVALID_VALUE, "request {:#x} has ended, or is not this group's", request);
    return nullptr;
}

Status Session::test(softdpu_urom_request request) {
    Record* record = find(request);
    if (record == nullptr) return DOCA_ERROR_INVALID_VALUE;
    while (record->state == Record::State::kInFlight) {
        if (doca_pe_progress(engine_) != 0) continue;
        watch_worker();
        return DOCA_ERROR_IN_PROGRESS;
    }
    return finish(*record);
}

Status Session::wait(softdpu_urom_request request) {
    Record* record = find(request);
    if (record == nullptr) return DOCA_ERROR_INVALID_VALUE;
    const auto answered = [record] { return record->state != Record::State::kInFlight; };
    while (!progress_until(answered, next_look_)) watch_worker();
    return finish(*record);
}

Status Session::call(Kind kind, link::Bytes command, std::span<uint8_t> result) {
    const link::Deadline deadline = link::in(patience_);
    const auto answered = [this] { return own_call_.state != Record::State::kInFlight; };
    if (progress_until(answered, deadline)) {  // A probe may be in flight.
        SOFTDPU_TRY(send(own_call_, kind, command, result));
        if (progress_until(answered, deadline)) return finish(own_call_);
    }
    give_up();
    return fail(DOCA_ERROR_IO_FAILED, "this rank's worker has not answered in {} ms", patience_.count());
}

bool Session::progress_until(const std::function<bool()>& done, link::Deadline deadline) {
    for (const link::Deadline sleep_at = link::in({}) + kSpin; !done();) {
        if (doca_pe_progress(engine_) != 0 || done()) continue;
        const link::Deadline now = link::in({});
        if (now > deadline) return false;
        if (now < sleep_at) {
            ::sched_yield();
            continue;
        }
        doca_notification_handle_t handle{};
        doca_pe_get_notification_handle(engine_, &handle);
        doca_pe_request_notification(engine_);
        link::await(handle, POLLIN, deadline);
        doca_pe_clear_notification(engine_, handle);
    }
    return true;
}

}  // namespace softdpu::urom::ops
