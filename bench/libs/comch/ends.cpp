// SPDX-License-Identifier: Apache-2.0
#include "ends.hpp"

#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_dev.h>
#include <doca_mmap.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "measure.hpp"
#include "representor.hpp"

namespace softdpu::bench {
namespace {

constexpr const char* kName = "bench";

doca_dev* first_device(doca_error_t (*suits)(const doca_devinfo*)) {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    doca_dev* device = nullptr;
    for (uint32_t i = 0; i < count && device == nullptr; ++i) {
        if (suits(list[i]) == DOCA_SUCCESS) ok(doca_dev_open(list[i], &device));
    }
    ok(doca_devinfo_destroy_list(list));
    return device;
}

uint32_t largest_message(const doca_dev* device) {
    uint32_t size = 0;
    ok(doca_comch_cap_get_max_msg_size(doca_dev_as_devinfo(device), &size));
    return size;
}

template <class End>
End& end_of(doca_data data) {
    return static_cast<End&>(*static_cast<ComchEnd*>(data.ptr));
}

template <class CTask>
void give_up(CTask* /*task*/, doca_data /*task_data*/, doca_data /*end*/) {
    fmt::print(stderr, "a task failed\n");
    ::_exit(1);
}

}  // namespace

ComchEnd::ComchEnd(doca_pe* shared) : engine(shared), owns_engine_(shared == nullptr) {
    if (owns_engine_) ok(doca_pe_create(&engine));
}

ComchEnd::~ComchEnd() {
    if (owns_engine_) doca_pe_destroy(engine);
}

void ComchEnd::adopt(doca_ctx* context) {
    context_ = context;
    ok(doca_pe_connect_ctx(engine, context));
    ok(doca_ctx_set_user_data(context, {.ptr = this}));
}

doca_ctx_states ComchEnd::state() const {
    doca_ctx_states now{};
    doca_ctx_get_state(context_, &now);
    return now;
}

void ComchEnd::start() const {
    if (const doca_error_t status = doca_ctx_start(context_); status != DOCA_ERROR_IN_PROGRESS) ok(status);
}

void ComchEnd::stop() const {
    if (doca_ctx_stop(context_) != DOCA_ERROR_IN_PROGRESS) return;
    while (state() != DOCA_CTX_STATE_IDLE) progress();
}

bool ComchEnd::submit(doca_task* task, bool flush) {
    const doca_error_t status = flush ? doca_task_submit(task) : doca_task_submit_ex(task, DOCA_TASK_SUBMIT_FLAG_NONE);
    if (status == DOCA_ERROR_AGAIN) {
        doca_task_free(task);
        doca_ctx_flush_tasks(context_);
        return false;
    }
    ok(status);
    ++submitted;
    return true;
}

void ComchEnd::sent(doca_task* task, doca_data end) {
    doca_task_free(task);
    ++end_of<ComchEnd>(end).completed;
}

bool ControlEnd::send(doca_comch_connection* to, std::span<const uint8_t> message, bool flush) {
    const auto length = static_cast<uint32_t>(message.size());
    doca_comch_task_send* task = nullptr;
    ok(server_ != nullptr ? doca_comch_server_task_send_alloc_init(server_, to, message.data(), length, &task)
                          : doca_comch_client_task_send_alloc_init(client_, to, message.data(), length, &task));
    return submit(doca_comch_task_send_as_task(task), flush);
}

ControlEnd& ControlEnd::of(doca_comch_connection* connection) {
    return end_of<ControlEnd>(doca_comch_connection_get_user_data(connection));
}

void ControlEnd::on_sent(doca_comch_task_send* task, doca_data /*task_data*/, doca_data end) {
    sent(doca_comch_task_send_as_task(task), end);
}

void ControlEnd::on_message(doca_comch_event_msg_recv* /*event*/, uint8_t* message, uint32_t length,
                            doca_comch_connection* from) {
    ControlEnd& end = of(from);
    if (end.echoes && !end.send(from, {message, length}, true)) ok(DOCA_ERROR_AGAIN);
    ++end.received;
    end.received_bytes += length;
}

void ControlEnd::on_consumer(doca_comch_event_consumer* /*event*/, doca_comch_connection* from, uint32_t id) {
    of(from).consumers.push_back(id);
}

ServerEnd::ServerEnd() {
    device = first_device(doca_comch_cap_server_is_supported);
    doca_dev_rep* representor = open_first_representor(device);

    ok(doca_comch_server_create(device, representor, kName, &server_));
    adopt(doca_comch_server_as_ctx(server_));
    ok(doca_comch_server_set_max_msg_size(server_, largest_message(device)));
    ok(doca_comch_server_task_send_set_conf(server_, on_sent, give_up, kWindow));
    ok(doca_comch_server_event_msg_recv_register(server_, on_message));
    ok(doca_comch_server_event_consumer_register(server_, on_consumer, [](auto*, auto*, uint32_t) {}));
    ok(doca_comch_server_event_connection_status_changed_register(
        server_,
        [](auto*, doca_comch_connection* made, uint8_t) {
            doca_data self{};
            doca_ctx_get_user_data(doca_comch_server_as_ctx(doca_comch_server_get_server_ctx(made)), &self);
            doca_comch_connection_set_user_data(made, self);
            end_of<ServerEnd>(self).connection = made;
            ++end_of<ServerEnd>(self).clients;
        },
        [](auto*, doca_comch_connection* gone, uint8_t) { --static_cast<ServerEnd&>(of(gone)).clients; }));
    start();
}

ServerEnd::~ServerEnd() {
    stop();
    doca_comch_server_destroy(server_);
}

double ServerEnd::cpu_while_waiting() const {
    pollfd handle{.fd = -1, .events = POLLIN, .revents = 0};
    ok(doca_pe_get_notification_handle(engine, &handle.fd));
    const auto wait = [&](double seconds) {
        for (const double end = seconds_now() + seconds; seconds_now() < end;) {
            ok(doca_pe_request_notification(engine));
            ::poll(&handle, 1, static_cast<int>((end - seconds_now()) * 1000) + 1);
            ok(doca_pe_clear_notification(engine, handle.fd));
            spin_until([&] { return !progress(); });
        }
    };
    wait(0.1);
    const std::clock_t before = std::clock();
    wait(1);
    return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
}

ClientEnd::ClientEnd() {
    static doca_dev* const kShared = first_device(doca_comch_cap_client_is_supported);
    device = kShared;
    ok(doca_comch_client_create(device, kName, &client_));
    adopt(doca_comch_client_as_ctx(client_));
    ok(doca_comch_client_set_max_msg_size(client_, largest_message(device)));
    ok(doca_comch_client_task_send_set_conf(client_, on_sent, give_up, kWindow));
    ok(doca_comch_client_event_msg_recv_register(client_, on_message));
    ok(doca_comch_client_event_consumer_register(client_, on_consumer, [](auto*, auto*, uint32_t) {}));
    start();
    progress_until([&] { return state() != DOCA_CTX_STATE_STARTING; });
    ok(doca_comch_client_get_connection(client_, &connection));
    ok(doca_comch_connection_set_user_data(connection, {.ptr = static_cast<ComchEnd*>(this)}));
}

ClientEnd::~ClientEnd() {
    stop();
    doca_comch_client_destroy(client_);
}

Buffers::Buffers(doca_dev* device, size_t count, size_t size, bool full) : all(count) {
    void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    checked(pages == MAP_FAILED ? -1 : 0, "mmap");
    std::memset(pages, 1, size);
    ok(doca_mmap_create(&mmap));
    ok(doca_mmap_add_dev(mmap, device));
    ok(doca_mmap_set_permissions(mmap, DOCA_ACCESS_FLAG_PCI_READ_WRITE));
    ok(doca_mmap_set_memrange(mmap, pages, size));
    ok(doca_mmap_start(mmap));
    doca_buf_inventory* inventory = nullptr;
    ok(doca_buf_inventory_create(count, &inventory));
    ok(doca_buf_inventory_start(inventory));
    for (doca_buf*& buf : all)
        ok(doca_buf_inventory_buf_get_by_args(inventory, mmap, pages, size, pages, full ? size : 0, &buf));
}

ProducerEnd::ProducerEnd(const ControlEnd& control, doca_pe* shared) : ComchEnd(shared) {
    ok(doca_comch_producer_create(control.connection, &producer_));
    adopt(doca_comch_producer_as_ctx(producer_));
    const auto on_sent = [](doca_comch_producer_task_send* task, doca_data, doca_data end) {
        sent(doca_comch_producer_task_send_as_task(task), end);
    };
    ok(doca_comch_producer_task_send_set_conf(producer_, on_sent, give_up, kWindow));
    start();
}

ProducerEnd::~ProducerEnd() {
    stop();
    doca_comch_producer_destroy(producer_);
}

bool ProducerEnd::send(uint32_t consumer, const doca_buf* buf, bool flush) {
    doca_comch_producer_task_send* task = nullptr;
    ok(doca_comch_producer_task_send_alloc_init(producer_, buf, nullptr, 0, consumer, &task));
    return submit(doca_comch_producer_task_send_as_task(task), flush);
}

ConsumerEnd::ConsumerEnd(const ControlEnd& control, const Buffers& buffers, doca_pe* shared) : ComchEnd(shared) {
    ok(doca_comch_consumer_create(control.connection, buffers.mmap, &consumer_));
    adopt(doca_comch_consumer_as_ctx(consumer_));
    const auto on_filled = [](doca_comch_consumer_task_post_recv* task, doca_data, doca_data self) {
        auto& end = end_of<ConsumerEnd>(self);
        doca_buf* buf = doca_comch_consumer_task_post_recv_get_buf(task);
        size_t length = 0;
        doca_buf_get_data_len(buf, &length);
        doca_buf_reset_data_len(buf);
        end.received_bytes += length;
        ++end.completed;
        doca_task* again = doca_comch_consumer_task_post_recv_as_task(task);
        end.stopping_ ? doca_task_free(again) : void(end.submit(again, true));
    };
    const auto on_flushed = [](doca_comch_consumer_task_post_recv* task, doca_data, doca_data) {
        doca_task_free(doca_comch_consumer_task_post_recv_as_task(task));
    };
    ok(doca_comch_consumer_task_post_recv_set_conf(consumer_, on_filled, on_flushed,
                                                   static_cast<uint32_t>(buffers.all.size())));
    start();
    progress_until([&] { return control.progress(), state() != DOCA_CTX_STATE_STARTING; });
    for (doca_buf* buf : buffers.all) {
        doca_comch_consumer_task_post_recv* task = nullptr;
        ok(doca_comch_consumer_task_post_recv_alloc_init(consumer_, buf, &task));
        submit(doca_comch_consumer_task_post_recv_as_task(task), true);
    }
}

ConsumerEnd::~ConsumerEnd() {
    stopping_ = true;
    stop();
    doca_comch_consumer_destroy(consumer_);
}

}  // namespace softdpu::bench
