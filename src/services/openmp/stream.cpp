// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/stream.hpp"

#include <doca_ctx.h>
#include <poll.h>
#include <sched.h>

#include <cstring>

#include "runtime/diag/handles.hpp"

namespace softdpu::openmp {
namespace {

Stream& stream_of(doca_ctx* context) {
    doca_data data{};
    doca_ctx_get_user_data(context, &data);
    return *static_cast<Stream*>(data.ptr);
}

Stream& stream_of(doca_comch_connection* connection) {
    return *static_cast<Stream*>(doca_comch_connection_get_user_data(connection).ptr);
}

}  // namespace

Stream::Stream(Role role, const std::string& name) {
    must(doca_pe_create(&engine_), "make a progress engine");
    clean_ups_.add([this] { doca_pe_destroy(engine_); });
    role == Role::kServer ? make_server(name) : make_client(name);
    // A program's streams last until it ends, since its own exit handlers may run target regions.
    diag::disown(engine_);
    diag::disown(context_);
    must(doca_ctx_set_user_data(context_, {.ptr = this}), "use Comch");
    must(doca_ctx_set_state_changed_cb(context_,
                                       [](doca_data data, doca_ctx*, doca_ctx_states, doca_ctx_states state) {
                                           auto& self = *static_cast<Stream*>(data.ptr);
                                           self.ended_ |=
                                               state == DOCA_CTX_STATE_STOPPING || state == DOCA_CTX_STATE_IDLE;
                                           if (state != DOCA_CTX_STATE_RUNNING || self.client_ == nullptr) return;
                                           doca_comch_client_get_connection(self.client_, &self.connection_);
                                           doca_comch_connection_set_user_data(self.connection_, data);
                                       }),
         "use Comch");
    must(doca_pe_connect_ctx(engine_, context_), "use Comch");
    const doca_error_t status = doca_ctx_start(context_);
    if (status == DOCA_ERROR_CONNECTION_ABORTED) throw Disconnected();
    if (status != DOCA_ERROR_IN_PROGRESS) must(status, "start Comch");
    clean_ups_.add([this] {
        doca_ctx_stop(context_);
        while (doca_pe_progress(engine_) != 0) {
        }
    });
}

void Stream::make_server(const std::string& name) {
    must(doca_comch_server_create(Port::dpu().device, Port::dpu().representor, name.c_str(), &server_), "use Comch");
    clean_ups_.add([this] { doca_comch_server_destroy(server_); });
    context_ = doca_comch_server_as_ctx(server_);
    const auto on_connect = [](doca_comch_event_connection_status_changed*, doca_comch_connection* connection,
                               uint8_t) {
        Stream& self = stream_of(doca_comch_server_as_ctx(doca_comch_server_get_server_ctx(connection)));
        doca_comch_connection_set_user_data(connection, {.ptr = &self});
        if (self.connection_ == nullptr) self.connection_ = connection;
    };
    const auto on_disconnect = [](doca_comch_event_connection_status_changed*, doca_comch_connection* connection,
                                  uint8_t) {
        stream_of(connection).ended_ |= stream_of(connection).connection_ == connection;
    };
    must(doca_comch_server_event_connection_status_changed_register(server_, on_connect, on_disconnect), "use Comch");
    must(doca_comch_server_event_msg_recv_register(server_, on_message), "use Comch");
    must(doca_comch_server_task_send_set_conf(server_, on_sent, on_sent, 1), "use Comch");
    must(doca_comch_server_get_max_msg_size(server_, &max_message_), "use Comch");
}

void Stream::make_client(const std::string& name) {
    must(doca_comch_client_create(Port::host().device, name.c_str(), &client_), "use Comch");
    clean_ups_.add([this] { doca_comch_client_destroy(client_); });
    context_ = doca_comch_client_as_ctx(client_);
    must(doca_comch_client_event_msg_recv_register(client_, on_message), "use Comch");
    must(doca_comch_client_task_send_set_conf(client_, on_sent, on_sent, 1), "use Comch");
    must(doca_comch_client_get_max_msg_size(client_, &max_message_), "use Comch");
}

void Stream::on_sent(doca_comch_task_send* task, doca_data /*own*/, doca_data self) {
    static_cast<Stream*>(self.ptr)->send_status_ = doca_task_get_status(doca_comch_task_send_as_task(task));
    doca_task_free(doca_comch_task_send_as_task(task));
}

void Stream::on_message(doca_comch_event_msg_recv* /*event*/, uint8_t* bytes, uint32_t size,
                        doca_comch_connection* connection) {
    Stream& self = stream_of(connection);
    if (connection == self.connection_) self.in_.insert(self.in_.end(), bytes, bytes + size);
}

/// Polls for about as long as sleeping and waking would take, and then sleeps. Returns false when the time is over.
template <class Done>
bool Stream::wait(Done&& done, std::optional<Clock::duration> most) {
    constexpr uint32_t kPollsBeforeYielding = 200;
    constexpr std::chrono::microseconds kPollTime{100};
    Clock::time_point start;
    for (uint32_t polls = 0; !done();) {
        if (doca_pe_progress(engine_) != 0) continue;
        size_t in_flight = 0;
        if (ended_ && doca_pe_get_num_inflight_tasks(engine_, &in_flight) == DOCA_SUCCESS && in_flight == 0)
            throw Disconnected();
        if (++polls < kPollsBeforeYielding) continue;
        if (polls == kPollsBeforeYielding) start = Clock::now();
        const auto waited = Clock::now() - start;
        if (most && waited >= *most) return false;
        if (waited < kPollTime) {
            ::sched_yield();
            continue;
        }
        pollfd interest{-1, POLLIN, 0};
        doca_pe_get_notification_handle(engine_, &interest.fd);
        doca_pe_request_notification(engine_);
        ::poll(&interest, 1, most ? RunClock::sleep_time(start + *most) : -1);
        doca_pe_clear_notification(engine_, interest.fd);
    }
    return true;
}

bool Stream::connects_within(std::chrono::milliseconds time) {
    return wait([this] { return connection_ != nullptr; }, time);
}

void Stream::await_connection() {
    if (connects_within(kPatience)) return;
    throw Failure("the other side of the offload connection did not come within 30 seconds");
}

bool Stream::linger(std::chrono::milliseconds time) {
    try {
        wait([] { return false; }, time);
    } catch (const Disconnected&) {
        return false;
    }
    return true;
}

/// A stream that has lost a message is of no more use, and its other end must not wait for the rest.
void Stream::hang_up() {
    ended_ = true;
    doca_ctx_stop(context_);
    throw Disconnected();
}

void Stream::flush() {
    for (size_t sent = 0; sent < out_.size(); sent += max_message_) {
        const auto size = static_cast<uint32_t>(std::min<size_t>(max_message_, out_.size() - sent));
        doca_comch_task_send* made = nullptr;
        if (ended_) throw Disconnected();
        doca_error_t status =
            server_ != nullptr ? doca_comch_server_task_send_alloc_init(server_, connection_, &out_[sent], size, &made)
                               : doca_comch_client_task_send_alloc_init(client_, connection_, &out_[sent], size, &made);
        must(status, "send; host and service must have the same Comch limits");
        doca_task* task = doca_comch_task_send_as_task(made);
        while ((status = doca_task_submit(task)) == DOCA_ERROR_AGAIN && !ended_) {
            if (doca_pe_progress(engine_) == 0) ::sched_yield();
        }
        if (status != DOCA_SUCCESS) {
            doca_task_free(task);
            hang_up();
        }
        send_status_ = DOCA_ERROR_IN_PROGRESS;
        wait([this] { return send_status_ != DOCA_ERROR_IN_PROGRESS; });
        if (send_status_ != DOCA_SUCCESS) hang_up();
    }
    out_.clear();
}

void Stream::read(void* bytes, size_t size) {
    for (auto* to = static_cast<uint8_t*>(bytes); size > 0;) {
        wait([this] { return !in_.empty(); });
        const size_t count = std::min(size, in_.size() - in_offset_);
        std::memcpy(to, &in_[in_offset_], count);
        to += count;
        size -= count;
        in_offset_ += count;
        if (in_offset_ < in_.size()) continue;
        in_.clear();
        in_offset_ = 0;
    }
}

std::string Stream::get_text() {
    constexpr uint64_t kMaxText = 1 << 30;
    const auto size = get<uint64_t>();
    if (size > kMaxText) throw Failure("the other side sent a text of over 1 GiB");
    std::string text(size, '\0');
    read(text.data(), size);
    return text;
}

}  // namespace softdpu::openmp
