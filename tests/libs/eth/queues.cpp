// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/queues.hpp"

#include <arpa/inet.h>

namespace softdpu::test::ethernet {
namespace {

Sender& sender_of(doca_data data) { return *static_cast<Sender*>(data.ptr); }

void task_ended(doca_task* task, Sender& sender, bool failed) {
    sender.error_callbacks += failed;
    sender.results.push_back(doca_task_get_status(task));
    if (!sender.keeps) doca_task_free(task);
}

template <bool kFailed>
void on_send(doca_eth_txq_task_send* task, doca_data, doca_data self) {
    task_ended(doca_eth_txq_task_send_as_doca_task(task), sender_of(self), kFailed);
}

template <bool kFailed>
void on_lso(doca_eth_txq_task_lso_send* task, doca_data, doca_data self) {
    task_ended(doca_eth_txq_task_lso_send_as_doca_task(task), sender_of(self), kFailed);
}

template <bool kFailed>
void on_sends(doca_task_batch* batch, uint16_t count, doca_data self, doca_data, doca_data* task_data, doca_buf**,
              doca_error_t* statuses) {
    Sender& sender = sender_of(self);
    sender.error_callbacks += kFailed;
    for (uint16_t i = 0; i < count; ++i) EXPECT_EQ(task_data[i].u64, i);
    sender.results.insert(sender.results.end(), statuses, statuses + count);
    if (!sender.keeps) doca_task_batch_free(batch);
}

template <bool kFailed>
void on_lsos(doca_task_batch* batch, uint16_t count, doca_data self, doca_data batch_data, doca_data* task_data,
             doca_buf** payloads, doca_gather_list** headers, doca_error_t* statuses) {
    EXPECT_NE(headers[count - 1], nullptr);
    on_sends<kFailed>(batch, count, self, batch_data, task_data, payloads, statuses);
}

void stop_and_wait(const Bench& bench, doca_ctx* context) {
    EXPECT_THAT(doca_ctx_stop(context), testing::AnyOf(DOCA_SUCCESS, DOCA_ERROR_IN_PROGRESS));
    bench.progress_until([&] { return state_of(context) == DOCA_CTX_STATE_IDLE; });
}

}  // namespace

Bytes numbered(uint32_t number, size_t size) {
    const flow::Udp header{.source = static_cast<uint16_t>(number)};
    return eth({}, ip4({}, udp(header, flow::join({flow::big(number, 4), payload(size - 46)}))));
}

Frames numbered_frames(uint32_t count) {
    Frames frames;
    for (uint32_t i = 0; i < count; ++i) frames.push_back(numbered(i, 60 + i % 100));
    return frames;
}

doca_ctx_states state_of(doca_ctx* context) { return get(doca_ctx_get_state, context); }

std::string joined_log() {
    std::string text;
    for (const std::string& line : take_log()) text += line;
    return text;
}

void settle(const Bench& bench) {
    bench.progress_until([&] { return doca_pe_progress(bench.engine) == 0; });
}

std::string mode_name(const testing::TestParamInfo<Mode>& about) {
    return std::array{"Regular", "Managed", "Batched"}[static_cast<size_t>(about.param)];
}

FlowPort::FlowPort(Bench& bench) {
    doca_flow_cfg* flow = nullptr;
    ok(doca_flow_cfg_create(&flow));
    ok(doca_flow_cfg_set_mode_args(flow, "vnf"));
    ok(doca_flow_cfg_set_pipe_queues(flow, 1));
    ok(doca_flow_init(flow));
    ok(doca_flow_cfg_destroy(flow));
    doca_flow_port_cfg* cfg = nullptr;
    ok(doca_flow_port_cfg_create(&cfg));
    ok(doca_flow_port_cfg_set_port_id(cfg, 0));
    ok(doca_flow_port_cfg_set_dev(cfg, bench.device));
    ok(doca_flow_port_start(cfg, &port));
    ok(doca_flow_port_cfg_destroy(cfg));
    bench.defer([started = port] {
        const doca_error_t status = doca_flow_port_stop(started);
        doca_flow_destroy();
        return status;
    });
}

void FlowPort::forward_to(std::vector<uint16_t> queues) const {
    static doca_flow_match anything;
    static doca_flow_actions actions;
    static doca_flow_fwd rss;
    actions.meta.pkt_meta = htonl(kMeta);
    doca_flow_actions* const sets[] = {&actions};
    rss.type = DOCA_FLOW_FWD_RSS;
    rss.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    rss.rss.queues_array = queues.data();
    rss.rss.nr_queues = static_cast<int>(queues.size());
    rss.rss.outer_flags = DOCA_FLOW_RSS_IPV4 | DOCA_FLOW_RSS_UDP;

    doca_flow_pipe_cfg* cfg = nullptr;
    ok(doca_flow_pipe_cfg_create(&cfg, port));
    ok(doca_flow_pipe_cfg_set_name(cfg, "queues"));
    ok(doca_flow_pipe_cfg_set_is_root(cfg, true));
    ok(doca_flow_pipe_cfg_set_match(cfg, &anything, nullptr));
    ok(doca_flow_pipe_cfg_set_actions(cfg, sets, nullptr, nullptr, 1));
    doca_flow_pipe* pipe = nullptr;
    ok(doca_flow_pipe_create(cfg, &rss, nullptr, &pipe));
    ok(doca_flow_pipe_cfg_destroy(cfg));
    rss.rss.queues_array = nullptr;
    doca_flow_pipe_entry* entry = nullptr;
    ok(doca_flow_pipe_basic_add_entry(0, pipe, &anything, 0, &actions, nullptr, nullptr, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT,
                                      nullptr, &entry));
    ok(doca_flow_entries_process(port, 0, 0, 1));
}

void FlowPort::record_wire() {
    const auto record = [](void* self, const softdpu_flow_packet* packets, size_t count) {
        for (const softdpu_flow_packet& packet : std::span(packets, count)) {
            static_cast<FlowPort*>(self)->wire.emplace_back(packet.data, packet.data + packet.length);
            static_cast<FlowPort*>(self)->wire_metadata.push_back(packet.meta);
        }
        return count;
    };
    ok(softdpu_flow_port_set_sink(port, SOFTDPU_FLOW_EXIT_WIRE, record, this));
}

void FlowPort::receive(const Frames& frames) const {
    std::vector<softdpu_flow_packet> packets(frames.size());
    for (size_t i = 0; i < frames.size(); ++i) {
        packets[i].data = frames[i].data();
        packets[i].length = static_cast<uint32_t>(frames[i].size());
    }
    ok(softdpu_flow_port_receive(port, packets.data(), packets.size()));
}

Receiver::Receiver(Bench& bench, Mode mode, uint32_t capacity) : bench_(bench), mode_(mode), capacity_(capacity) {
    memory = bench.keep(Bytes(size_t{capacity} * kPacketSize, Bench::kUntouched));
    mmap = bench.map(memory);
    ok(doca_eth_rxq_create(bench.device, std::max(capacity, 4U), kPacketSize, &queue));
    context = doca_eth_rxq_as_doca_ctx(queue);
    ok(doca_ctx_set_user_data(context, {.ptr = this}));
    ok(doca_pe_connect_ctx(bench.engine, context));
    if (mode == Mode::kRegular) {
        ok(doca_eth_rxq_task_recv_set_conf(queue, on_task, on_task, capacity + 4));
        return;
    }
    ok(doca_eth_rxq_set_type(queue, DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL));
    ok(doca_eth_rxq_set_pkt_buf(queue, mmap, 0, static_cast<uint32_t>(memory.size())));
    ok(mode == Mode::kManaged ? doca_eth_rxq_event_managed_recv_register(queue, {.ptr = this}, on_event, on_event)
                              : register_batches(DOCA_EVENT_BATCH_EVENTS_NUMBER_16, DOCA_EVENT_BATCH_EVENTS_NUMBER_1));
}

Receiver::~Receiver() {
    stop();
    EXPECT_EQ(doca_eth_rxq_destroy(queue), DOCA_SUCCESS);
}

void Receiver::ask_for_details() {
    has_details_ = true;
    ok(doca_eth_rxq_set_metadata_num(queue, 1));
    ok(doca_eth_rxq_set_rx_hash(queue, 1));
    ok(doca_eth_rxq_set_timestamp(queue, 1));
    ok(doca_eth_rxq_set_flow_tag(queue, 1));
}

doca_error_t Receiver::register_batches(doca_event_batch_events_number most, doca_event_batch_events_number least) {
    return doca_eth_rxq_event_batch_managed_recv_register(queue, most, least, {.ptr = this}, on_batch, on_batch);
}

void Receiver::start(uint16_t id) {
    ok(doca_ctx_start(context));
    ok(doca_eth_rxq_apply_queue_id(queue, id));
    for (size_t i = 0; mode_ == Mode::kRegular && i < capacity_; ++i) {
        if (i == buffers_.size())
            buffers_.push_back(bench_.list(mmap, memory.subspan(i * kPacketSize, kPacketSize), false));
        post(buffers_[i]);
    }
}

void Receiver::stop() {
    release_held();
    stop_and_wait(bench_, context);
}

doca_eth_rxq_task_recv* Receiver::post(doca_buf* buf) {
    doca_eth_rxq_task_recv* task = nullptr;
    ok(doca_eth_rxq_task_recv_allocate_init(queue, buf, {}, &task));
    ok(doca_task_submit(doca_eth_rxq_task_recv_as_doca_task(task)));
    return task;
}

void Receiver::release_held() {
    for (doca_buf* buf : std::exchange(held, {})) ok(doca_buf_dec_refcount(buf, nullptr));
}

Frames Receiver::frames() const {
    Frames all;
    for (const Arrival& arrival : arrivals) all.push_back(arrival.bytes);
    return all;
}

void Receiver::on_task(doca_eth_rxq_task_recv* task, doca_data, doca_data self) {
    Receiver& receiver = *static_cast<Receiver*>(self.ptr);
    doca_task* plain = doca_eth_rxq_task_recv_as_doca_task(task);
    if (const doca_error_t status = doca_task_get_status(plain); status != DOCA_SUCCESS) {
        receiver.errors.push_back(status);
        return doca_task_free(plain);
    }
    doca_buf* packet = get(doca_eth_rxq_task_recv_get_pkt, task);
    Arrival arrival{data_of(packet), get(doca_eth_rxq_task_recv_get_l3_ok, task) != 0,
                    get(doca_eth_rxq_task_recv_get_l4_ok, task) != 0};
    if (receiver.has_details_) {
        arrival.metadata = *get(doca_eth_rxq_task_recv_get_metadata_array, task);
        arrival.hash = get(doca_eth_rxq_task_recv_get_rx_hash, task);
        arrival.tag = get(doca_eth_rxq_task_recv_get_flow_tag, task);
        arrival.timestamp = get(doca_eth_rxq_task_recv_get_timestamp, task);
    }
    receiver.arrivals.push_back(std::move(arrival));
    if (!receiver.holds) ok(doca_buf_reset_data_len(packet));
    if (receiver.holds || state_of(receiver.context) != DOCA_CTX_STATE_RUNNING) return doca_task_free(plain);
    ok(doca_task_submit(plain));
}

void Receiver::on_event(doca_eth_rxq_event_managed_recv* event, doca_buf* packet, doca_data self) {
    Receiver& receiver = *static_cast<Receiver*>(self.ptr);
    const doca_error_t status = doca_eth_rxq_event_managed_recv_get_status(event);
    EXPECT_EQ(doca_eth_rxq_event_managed_recv_get_ctx(event), receiver.context);
    EXPECT_EQ(packet == nullptr, status != DOCA_SUCCESS);
    if (status != DOCA_SUCCESS) return receiver.errors.push_back(status);
    Arrival arrival{data_of(packet), get(doca_eth_rxq_event_managed_recv_get_l3_ok, event) != 0,
                    get(doca_eth_rxq_event_managed_recv_get_l4_ok, event) != 0};
    if (receiver.has_details_) {
        arrival.metadata = *get(doca_eth_rxq_event_managed_recv_get_metadata_array, event);
        arrival.hash = get(doca_eth_rxq_event_managed_recv_get_rx_hash, event);
        arrival.tag = get(doca_eth_rxq_event_managed_recv_get_flow_tag, event);
        arrival.timestamp = get(doca_eth_rxq_event_managed_recv_get_timestamp, event);
    }
    receiver.arrivals.push_back(std::move(arrival));
    receiver.holds ? receiver.held.push_back(packet) : ok(doca_buf_dec_refcount(packet, nullptr));
}

void Receiver::on_batch(doca_eth_rxq_event_batch_managed_recv* batch, uint16_t count, doca_data self,
                        doca_error_t status, doca_buf** packets) {
    Receiver& receiver = *static_cast<Receiver*>(self.ptr);
    EXPECT_EQ(doca_eth_rxq_event_batch_managed_recv_get_ctx(batch), receiver.context);
    EXPECT_EQ(packets == nullptr && count == 0, status != DOCA_SUCCESS);
    if (status != DOCA_SUCCESS) return receiver.errors.push_back(status);
    for (uint16_t i = 0; i < count; ++i) {
        Arrival arrival{data_of(packets[i]), get(doca_eth_rxq_event_batch_managed_recv_get_l3_ok_array, batch)[i] != 0,
                        get(doca_eth_rxq_event_batch_managed_recv_get_l4_ok_array, batch)[i] != 0};
        if (receiver.has_details_) {
            const uint32_t* metadata = get(doca_eth_rxq_event_batch_managed_recv_get_metadata_array, batch);
            arrival.metadata = doca_eth_rxq_event_batch_managed_recv_metadata_array_get_metadata(metadata, 1, i, 0);
            arrival.hash = get(doca_eth_rxq_event_batch_managed_recv_get_rx_hash_array, batch)[i];
            arrival.tag = get(doca_eth_rxq_event_batch_managed_recv_get_flow_tag_array, batch)[i];
            arrival.timestamp = get(doca_eth_rxq_event_batch_managed_recv_get_timestamp_array, batch)[i];
        }
        receiver.arrivals.push_back(std::move(arrival));
    }
    receiver.batches.emplace_back(packets, count);
    if (!receiver.holds) return doca_eth_rxq_event_batch_managed_recv_pkt_array_free(packets);
    receiver.held.insert(receiver.held.end(), packets, packets + count);
}

Sender::Sender(Bench& bench, uint32_t burst_size) : bench_(bench) {
    ok(doca_eth_txq_create(bench.device, burst_size, &queue));
    context = doca_eth_txq_as_doca_ctx(queue);
    ok(doca_ctx_set_user_data(context, {.ptr = this}));
    ok(doca_pe_connect_ctx(bench.engine, context));
    ok(doca_eth_txq_task_send_set_conf(queue, on_send<false>, on_send<true>, 4));
    ok(doca_eth_txq_task_lso_send_set_conf(queue, on_lso<false>, on_lso<true>, 4));
    ok(doca_eth_txq_task_batch_send_set_conf(queue, DOCA_TASK_BATCH_MAX_TASKS_NUMBER_32, 2, on_sends<false>,
                                             on_sends<true>));
    ok(doca_eth_txq_task_batch_lso_send_set_conf(queue, DOCA_TASK_BATCH_MAX_TASKS_NUMBER_32, 2, on_lsos<false>,
                                                 on_lsos<true>));
}

Sender::~Sender() {
    stop_and_wait(bench_, context);
    EXPECT_EQ(doca_eth_txq_destroy(queue), DOCA_SUCCESS);
}

void Sender::start() const { ok(doca_ctx_start(context)); }

doca_eth_txq_task_send* Sender::task(doca_buf* packet) const {
    doca_eth_txq_task_send* made = nullptr;
    ok(doca_eth_txq_task_send_allocate_init(queue, packet, {}, &made));
    return made;
}

doca_eth_txq_task_lso_send* Sender::lso_task(doca_gather_list* headers, doca_buf* data) const {
    doca_eth_txq_task_lso_send* made = nullptr;
    ok(doca_eth_txq_task_lso_send_allocate_init(queue, data, headers, {}, &made));
    return made;
}

doca_task_batch* Sender::batch(const std::vector<doca_buf*>& packets) const {
    doca_task_batch* made = nullptr;
    doca_buf** bufs = nullptr;
    doca_data* data = nullptr;
    ok(doca_eth_txq_task_batch_send_allocate(queue, static_cast<uint16_t>(packets.size()), {}, &bufs, &data, &made));
    for (size_t i = 0; i < packets.size(); ++i) {
        bufs[i] = packets[i];
        data[i].u64 = i;
    }
    return made;
}

doca_error_t Sender::await(doca_error_t submitted) {
    ok(submitted);
    bench_.progress_until([&] { return get(doca_pe_get_num_inflight_tasks, bench_.engine) == 0; });
    return results.back();
}

doca_error_t Sender::send(doca_eth_txq_task_send* task) {
    return await(doca_task_submit(doca_eth_txq_task_send_as_doca_task(task)));
}

doca_error_t Sender::send(doca_eth_txq_task_lso_send* task) {
    return await(doca_task_submit(doca_eth_txq_task_lso_send_as_doca_task(task)));
}

doca_error_t Sender::send(doca_task_batch* batch) { return await(doca_task_batch_submit(batch)); }

}  // namespace softdpu::test::ethernet
