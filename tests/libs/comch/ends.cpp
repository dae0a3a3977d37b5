// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/ends.hpp"

#include <cstring>

namespace softdpu::test {
namespace {

constexpr uint32_t kTasks = 1024;

template <class End>
End& end_of(doca_data recorder) {
    return static_cast<End&>(*static_cast<Recorder*>(recorder.ptr));
}

void submit_and_wait(Recorder& end, const std::function<doca_error_t()>& attempt) {
    const size_t before = end.outcomes.size();
    doca_error_t status = DOCA_ERROR_AGAIN;
    end.bench.progress_until([&] { return status != DOCA_ERROR_AGAIN || (status = attempt()) != DOCA_ERROR_AGAIN; });
    ok(status);
    end.bench.progress_until([&] { return end.outcomes.size() > before; });
    ok(end.outcomes.back());
}

}  // namespace

size_t allowed_allocations() {
    // Between machines a second lane may still be opening, which allocates.
    if (std::getenv("SOFTDPU_TEST_PEER_NETNS") != nullptr) return SIZE_MAX;
    return std::string_view(Comch::GetParam()) == "ucx" ? 8 : 0;
}

Bytes numbered(uint32_t number, size_t size) {
    Bytes bytes(size, static_cast<uint8_t>(number * 7));
    std::memcpy(bytes.data(), &number, sizeof(number));
    return bytes;
}

void settle(const Bench& bench) {
    bench.progress_until([&] { return doca_pe_progress(bench.engine) == 0; });
}

void Recorder::adopt(doca_ctx* made) {
    context = made;
    ok(doca_pe_connect_ctx(bench.engine, context));
    ok(doca_ctx_set_user_data(context, {.ptr = this}));
    ok(doca_ctx_set_state_changed_cb(context, [](doca_data recorder, doca_ctx*, doca_ctx_states, doca_ctx_states next) {
        end_of<Recorder>(recorder).states.push_back(next);
    }));
}

void Recorder::stop() const {
    if (const doca_error_t status = doca_ctx_stop(context); status != DOCA_ERROR_IN_PROGRESS) ok(status);
    bench.progress_until([&] { return state() == DOCA_CTX_STATE_IDLE; });
}

void Recorder::record(doca_task* task, doca_data recorder) {
    end_of<Recorder>(recorder).outcomes.push_back(doca_task_get_status(task));
    doca_task_free(task);
}

doca_error_t Recorder::submit(doca_task* task) const {
    const doca_error_t status = doca_task_submit_ex(task, submit_flags);
    if (status != DOCA_SUCCESS) doca_task_free(task);
    return status;
}

ControlEnd& ControlEnd::of(doca_comch_connection* connection) {
    doca_comch_server* owner = doca_comch_server_get_server_ctx(connection);
    doca_ctx* ctx = owner != nullptr ? doca_comch_server_as_ctx(owner)
                                     : doca_comch_client_as_ctx(doca_comch_client_get_client_ctx(connection));
    return end_of<ControlEnd>(get(doca_ctx_get_user_data, ctx));
}

void ControlEnd::sent(doca_comch_task_send* task, doca_data, doca_data recorder) {
    record(doca_comch_task_send_as_task(task), recorder);
}

void ControlEnd::received(doca_comch_event_msg_recv*, uint8_t* message, uint32_t length, doca_comch_connection* from) {
    ControlEnd& end = of(from);
    if (end.on_message) return end.on_message(from, {message, length});
    end.inbox.emplace_back(message, message + length);
}

void ControlEnd::consumer_came(doca_comch_event_consumer*, doca_comch_connection* from, uint32_t id) {
    of(from).new_consumers.push_back(id);
}

void ControlEnd::consumer_went(doca_comch_event_consumer*, doca_comch_connection* from, uint32_t id) {
    of(from).expired_consumers.push_back(id);
}

doca_error_t ControlEnd::try_send(const Bytes& message, doca_comch_connection* to) {
    if (to == nullptr) to = connection;
    const void* data = message.empty() ? static_cast<const void*>("") : message.data();
    const auto length = static_cast<uint32_t>(message.size());
    doca_comch_task_send* task = nullptr;
    const doca_error_t status = server != nullptr
                                    ? doca_comch_server_task_send_alloc_init(server, to, data, length, &task)
                                    : doca_comch_client_task_send_alloc_init(client, to, data, length, &task);
    return status == DOCA_SUCCESS ? submit(doca_comch_task_send_as_task(task)) : status;
}

void ControlEnd::send(const Bytes& message, doca_comch_connection* to) {
    submit_and_wait(*this, [&] { return try_send(message, to); });
}

Bytes ControlEnd::receive() {
    bench.progress_until([&] { return !inbox.empty(); });
    Bytes message = std::move(inbox.front());
    inbox.pop_front();
    return message;
}

uint32_t ControlEnd::await_consumer() {
    bench.progress_until([&] { return new_consumers.size() > expired_consumers.size(); });
    return new_consumers.back();
}

ServerEnd::ServerEnd(Bench& place, const std::string& name, size_t listed) : ControlEnd(place) {
    doca_devinfo_rep** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_rep_create_list(bench.device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    ok(doca_dev_rep_open(list[listed], &representor));
    ok(doca_devinfo_rep_destroy_list(list));
    ok(doca_comch_server_create(bench.device, representor, name.c_str(), &server));
    adopt(doca_comch_server_as_ctx(server));
    ok(doca_comch_server_task_send_set_conf(server, sent, sent, kTasks));
    ok(doca_comch_server_event_msg_recv_register(server, received));
    ok(doca_comch_server_event_consumer_register(server, consumer_came, consumer_went));
    ok(doca_comch_server_event_connection_status_changed_register(
        server,
        [](doca_comch_event_connection_status_changed*, doca_comch_connection* made, uint8_t succeeded) {
            of(made).connection = made;
            static_cast<ServerEnd&>(of(made)).connects += succeeded;
        },
        [](doca_comch_event_connection_status_changed*, doca_comch_connection* gone, uint8_t succeeded) {
            static_cast<ServerEnd&>(of(gone)).disconnects += succeeded;
        }));
}

ServerEnd::~ServerEnd() {
    stop();
    EXPECT_EQ(doca_comch_server_destroy(server), DOCA_SUCCESS);
    EXPECT_EQ(doca_dev_rep_close(representor), DOCA_SUCCESS);
}

void ServerEnd::meet(const Peer& peer) {
    if (state() == DOCA_CTX_STATE_IDLE) ok(doca_ctx_start(context));
    const size_t before = connects;
    peer.say();
    bench.progress_until([&] { return connects > before; });
}

ClientEnd::ClientEnd(Bench& place, const std::string& name, doca_dev* device) : ControlEnd(place) {
    ok(doca_comch_client_create(device != nullptr ? device : bench.device, name.c_str(), &client));
    adopt(doca_comch_client_as_ctx(client));
    ok(doca_comch_client_task_send_set_conf(client, sent, sent, kTasks));
    ok(doca_comch_client_event_msg_recv_register(client, received));
    ok(doca_comch_client_event_consumer_register(client, consumer_came, consumer_went));
}

ClientEnd::~ClientEnd() {
    stop();
    EXPECT_EQ(doca_comch_client_destroy(client), DOCA_SUCCESS);
}

void ClientEnd::connect() {
    if (doca_ctx_start(context) != DOCA_ERROR_IN_PROGRESS) throw std::runtime_error("the client did not start");
    bench.progress_until([&] { return !is(DOCA_CTX_STATE_STARTING); });
    connection = get(doca_comch_client_get_connection, client);
}

Peer client_peer(const std::function<void(Peer&, ClientEnd&)>& body) {
    return Peer([&](Peer& line) {
        Bench bench(kHost);
        ClientEnd client(bench);
        line.hear();
        client.connect();
        body(line, client);
    });
}

Bytes hear(const Peer& peer, const Bench& bench) {
    bench.progress_until([&] { return peer.has_spoken(); });
    return peer.hear();
}

ProducerEnd::ProducerEnd(Bench& place, doca_comch_connection* connection) : Recorder(place) {
    ok(doca_comch_producer_create(connection, &producer));
    adopt(doca_comch_producer_as_ctx(producer));
    const auto done = [](doca_comch_producer_task_send* task, doca_data, doca_data recorder) {
        record(doca_comch_producer_task_send_as_task(task), recorder);
    };
    ok(doca_comch_producer_task_send_set_conf(producer, done, done, kTasks));
    ok(doca_ctx_start(context));
}

ProducerEnd::~ProducerEnd() {
    stop();
    EXPECT_EQ(doca_comch_producer_destroy(producer), DOCA_SUCCESS);
}

doca_error_t ProducerEnd::try_send(uint32_t consumer, const doca_buf* buf, Bytes immediate) {
    doca_comch_producer_task_send* task = nullptr;
    ok(doca_comch_producer_task_send_alloc_init(producer, buf, immediate.data(),
                                                static_cast<uint32_t>(immediate.size()), consumer, &task));
    return submit(doca_comch_producer_task_send_as_task(task));
}

void ProducerEnd::send(uint32_t consumer, const doca_buf* buf, const Bytes& immediate) {
    submit_and_wait(*this, [&] { return try_send(consumer, buf, immediate); });
}

ConsumerEnd::ConsumerEnd(Bench& place, doca_comch_connection* connection, size_t memory_size, uint32_t permissions)
    : Recorder(place), memory_(bench.keep(Bytes(memory_size))), mmap_(bench.map(memory_, permissions)) {
    ok(doca_comch_consumer_create(connection, mmap_, &consumer));
    adopt(doca_comch_consumer_as_ctx(consumer));
    const auto done = [](doca_comch_consumer_task_post_recv* task, doca_data, doca_data recorder) {
        if (auto& end = end_of<ConsumerEnd>(recorder); end.keep_arrivals) {
            doca_buf* buf = doca_comch_consumer_task_post_recv_get_buf(task);
            const uint8_t* immediate = doca_comch_consumer_task_post_recv_get_imm_data(task);
            end.arrivals.push_back({buf != nullptr ? data_of(buf) : Bytes(),
                                    {immediate, immediate + doca_comch_consumer_task_post_recv_get_imm_data_len(task)},
                                    doca_comch_consumer_task_post_recv_get_producer_id(task)});
        }
        record(doca_comch_consumer_task_post_recv_as_task(task), recorder);
    };
    ok(doca_comch_consumer_task_post_recv_set_conf(consumer, done, done, kTasks));
}

ConsumerEnd::~ConsumerEnd() {
    stop();
    EXPECT_EQ(doca_comch_consumer_destroy(consumer), DOCA_SUCCESS);
}

void ConsumerEnd::start() {
    EXPECT_EQ(doca_ctx_start(context), DOCA_ERROR_IN_PROGRESS);
    bench.progress_until([&] { return is(DOCA_CTX_STATE_RUNNING); });
}

doca_buf* ConsumerEnd::buffer(size_t room, const std::vector<size_t>& cuts) {
    doca_buf* buf = bench.list(mmap_, memory_.first(room), false, cuts);
    memory_ = memory_.subspan(room);
    return buf;
}

doca_error_t ConsumerEnd::post(doca_buf* buf) {
    doca_comch_consumer_task_post_recv* task = nullptr;
    ok(doca_comch_consumer_task_post_recv_alloc_init(consumer, buf, &task));
    return submit(doca_comch_consumer_task_post_recv_as_task(task));
}

void ConsumerEnd::await(size_t outcome_count) const {
    bench.progress_until([&] { return outcomes.size() >= outcome_count; });
}

SOFTDPU_ON_EACH_TRANSPORT(Comch);

}  // namespace softdpu::test
