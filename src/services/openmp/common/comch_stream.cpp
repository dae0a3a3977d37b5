// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/common/comch_stream.hpp"

#include <doca_ctx.h>
#include <poll.h>
#include <sched.h>

#include <utility>

#include "runtime/diag/handles.hpp"

namespace softdpu::openmp {
namespace {

ComchStream& stream_of(doca_ctx* context) {
    doca_data data{};
    std::ignore = doca_ctx_get_user_data(context, &data);
    return *static_cast<ComchStream*>(data.ptr);
}

ComchStream& stream_of(doca_comch_connection* connection) {
    return *static_cast<ComchStream*>(doca_comch_connection_get_user_data(connection).ptr);
}

}  // namespace

ComchStream::ComchStream(Role role, const std::string& name) : WireWriter(out_) {
    check(doca_pe_create(&engine_), "make a progress engine");
    cleanups_.add([this] { std::ignore = doca_pe_destroy(engine_); });
    role == Role::kServer ? make_server(name) : make_client(name);
    // A program's streams last until it ends, since its own exit handlers may run target regions.
    diag::disown(engine_);
    diag::disown(context_);
    check(doca_ctx_set_user_data(context_, {.ptr = this}), "use Comch");
    const auto on_state = [](doca_data data, doca_ctx*, doca_ctx_states, doca_ctx_states state) {
        auto& self = *static_cast<ComchStream*>(data.ptr);
        self.ended_ |= state == DOCA_CTX_STATE_STOPPING || state == DOCA_CTX_STATE_IDLE;
        if (state != DOCA_CTX_STATE_RUNNING || self.client_ == nullptr) return;
        self.ended_ |= doca_comch_client_get_connection(self.client_, &self.connection_) != DOCA_SUCCESS ||
                       doca_comch_connection_set_user_data(self.connection_, data) != DOCA_SUCCESS;
    };
    check(doca_ctx_set_state_changed_cb(context_, on_state), "use Comch");
    check(doca_pe_connect_ctx(engine_, context_), "use Comch");
    const doca_error_t status = doca_ctx_start(context_);
    if (status == DOCA_ERROR_CONNECTION_ABORTED) throw disconnect_error();
    if (status != DOCA_ERROR_IN_PROGRESS) check(status, "start Comch");
    cleanups_.add([this] {
        std::ignore = doca_ctx_stop(context_);
        while (doca_pe_progress(engine_) != 0) {
        }
    });
}

void ComchStream::make_server(const std::string& name) {
    check(doca_comch_server_create(LocalDevice::dpu().device, LocalDevice::dpu().representor, name.c_str(), &server_),
          "use Comch");
    cleanups_.add([this] { std::ignore = doca_comch_server_destroy(server_); });
    context_ = doca_comch_server_as_ctx(server_);
    const auto on_connect = [](doca_comch_event_connection_status_changed*, doca_comch_connection* connection,
                               uint8_t) {
        ComchStream& self = stream_of(doca_comch_server_as_ctx(doca_comch_server_get_server_ctx(connection)));
        std::ignore = doca_comch_connection_set_user_data(connection, {.ptr = &self});
        if (self.connection_ == nullptr) self.connection_ = connection;
    };
    const auto on_disconnect = [](doca_comch_event_connection_status_changed*, doca_comch_connection* connection,
                                  uint8_t) {
        stream_of(connection).ended_ |= stream_of(connection).connection_ == connection;
    };
    check(doca_comch_server_event_connection_status_changed_register(server_, on_connect, on_disconnect), "use Comch");
    check(doca_comch_server_event_msg_recv_register(server_, on_message), "use Comch");
    check(doca_comch_server_task_send_set_conf(server_, on_sent, on_sent, 1), "use Comch");
    check(doca_comch_server_get_max_msg_size(server_, &max_message_), "use Comch");
}

void ComchStream::make_client(const std::string& name) {
    check(doca_comch_client_create(LocalDevice::host().device, name.c_str(), &client_), "use Comch");
    cleanups_.add([this] { std::ignore = doca_comch_client_destroy(client_); });
    context_ = doca_comch_client_as_ctx(client_);
    check(doca_comch_client_event_msg_recv_register(client_, on_message), "use Comch");
    check(doca_comch_client_task_send_set_conf(client_, on_sent, on_sent, 1), "use Comch");
    check(doca_comch_client_get_max_msg_size(client_, &max_message_), "use Comch");
}

void ComchStream::on_sent(doca_comch_task_send* task, doca_data /*own*/, doca_data self) {
    static_cast<ComchStream*>(self.ptr)->send_status_ = doca_task_get_status(doca_comch_task_send_as_task(task));
    doca_task_free(doca_comch_task_send_as_task(task));
}

void ComchStream::on_message(doca_comch_event_msg_recv* /*event*/, uint8_t* bytes, uint32_t size,
                             doca_comch_connection* connection) {
    ComchStream& self = stream_of(connection);
    if (connection == self.connection_) self.in_.insert(self.in_.end(), bytes, bytes + size);
}

/// Polls for about as long as sleeping and waking would take, and then sleeps. Returns false when the time is over.
template <class Done>
bool ComchStream::wait(Done&& done, std::optional<RunClock::duration> timeout) {
    constexpr uint32_t kPollsBeforeYielding = 200;
    constexpr std::chrono::microseconds kPollTime{100};
    RunClock::time_point start;
    for (uint32_t polls = 0; !done();) {
        if (doca_pe_progress(engine_) != 0) continue;
        size_t in_flight = 0;
        if (ended_ && doca_pe_get_num_inflight_tasks(engine_, &in_flight) == DOCA_SUCCESS && in_flight == 0)
            throw disconnect_error();
        if (++polls < kPollsBeforeYielding) continue;
        if (polls == kPollsBeforeYielding) start = RunClock::now();
        const auto waited = RunClock::now() - start;
        if (timeout && waited >= *timeout) return false;
        if (waited < kPollTime) {
            ::sched_yield();
            continue;
        }
        pollfd interest{-1, POLLIN, 0};
        check(doca_pe_get_notification_handle(engine_, &interest.fd), "wait for Comch");
        check(doca_pe_request_notification(engine_), "wait for Comch");
        ::poll(&interest, 1, timeout ? RunClock::sleep_time(start + *timeout) : -1);
        check(doca_pe_clear_notification(engine_, interest.fd), "wait for Comch");
    }
    return true;
}

bool ComchStream::connects_within(std::chrono::milliseconds time) {
    return wait([this] { return connection_ != nullptr; }, time);
}

void ComchStream::await_connection() {
    if (connects_within(kConnectTimeout)) return;
    throw Error(DOCA_ERROR_TIME_OUT, "the other side of the offload connection did not come within 30 seconds");
}

bool ComchStream::stays_connected_for(std::chrono::milliseconds time) {
    try {
        wait([] { return false; }, time);
    } catch (const Error& error) {
        if (!is_disconnect(error)) throw;
        return false;
    }
    return true;
}

/// After a lost message the stream is useless. Stopping it keeps the other end from waiting for the rest.
void ComchStream::abort_connection() {
    ended_ = true;
    std::ignore = doca_ctx_stop(context_);
    throw disconnect_error();
}

void ComchStream::flush() {
    for (size_t sent = 0; sent < out_.size(); sent += max_message_) {
        const auto size = static_cast<uint32_t>(std::min<size_t>(max_message_, out_.size() - sent));
        doca_comch_task_send* made = nullptr;
        if (ended_) throw disconnect_error();
        doca_error_t status =
            server_ != nullptr ? doca_comch_server_task_send_alloc_init(server_, connection_, &out_[sent], size, &made)
                               : doca_comch_client_task_send_alloc_init(client_, connection_, &out_[sent], size, &made);
        check(status, "send; host and service must have the same Comch limits");
        doca_task* task = doca_comch_task_send_as_task(made);
        while ((status = doca_task_submit(task)) == DOCA_ERROR_AGAIN && !ended_) {
            if (doca_pe_progress(engine_) == 0) ::sched_yield();
        }
        if (status != DOCA_SUCCESS) {
            doca_task_free(task);
            abort_connection();
        }
        send_status_ = DOCA_ERROR_IN_PROGRESS;
        wait([this] { return send_status_ != DOCA_ERROR_IN_PROGRESS; });
        if (send_status_ != DOCA_SUCCESS) abort_connection();
    }
    out_.clear();
}

std::string_view ComchStream::take(uint64_t size) {
    if (size > 1 << 30) throw Error(DOCA_ERROR_TOO_BIG, "the other side sent a text of over 1 GiB");
    if (in_.size() - in_offset_ < size) {
        in_.erase(in_.begin(), in_.begin() + static_cast<ptrdiff_t>(std::exchange(in_offset_, 0)));
        wait([&] { return in_.size() >= size; });
    }
    return as_text(in_).substr(std::exchange(in_offset_, in_offset_ + size), size);
}

}  // namespace softdpu::openmp
