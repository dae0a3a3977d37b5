// SPDX-License-Identifier: Apache-2.0
// A Flow port whose frames stay in memory, and queues on it that record what they are told.
#pragma once

#include <doca_eth_rxq.h>
#include <doca_eth_rxq_cpu_data_path.h>
#include <doca_eth_txq.h>
#include <doca_eth_txq_cpu_data_path.h>
#include <softdpu/flow.h>

#include "libs/flow/packets.hpp"
#include "support/doca.hpp"

namespace softdpu::test::ethernet {

using flow::eth;
using flow::ip4;
using flow::ip6;
using flow::payload;
using flow::tcp;
using flow::udp;
using Frames = std::vector<Bytes>;

/// A UDP frame of at least 46 bytes, whose payload begins with `number`.
Bytes numbered(uint32_t number, size_t size = 64);
Frames numbered_frames(uint32_t count);
doca_ctx_states state_of(doca_ctx* context);
std::string joined_log();
/// Progresses until the engine has nothing to do. Posted receives stay in flight.
void settle(const Bench& bench);

/// Port 0 on the bench's device.
class FlowPort {
public:
    /// The `pkt_meta` that the rule gives to every frame.
    static constexpr uint32_t kMeta = 0x01020304;

    explicit FlowPort(Bench& bench);

    /// Spreads all arriving frames over these receive queues, by their IPv4 addresses and UDP ports.
    void forward_to(std::vector<uint16_t> queues = {0}) const;
    /// Collects the frames for the wire in `wire`.
    void record_wire();
    void receive(const Frames& frames) const;

    doca_flow_port* port = nullptr;
    Frames wire;
    std::vector<uint32_t> wire_metadata;
};

/// What a receive queue has reported.
struct Arrival {
    Bytes bytes;
    bool l3_ok = false;
    bool l4_ok = false;
    // Only after `ask_for_details`.
    uint32_t metadata = 0;
    uint32_t hash = 0;
    uint32_t tag = 0;
    uint64_t timestamp = 0;
};

enum class Mode : uint8_t { kRegular, kManaged, kBatched };

/// A receive queue of any mode with room for `capacity` packets. It takes each buffer back at once, unless it `holds`.
class Receiver {
public:
    static constexpr uint32_t kPacketSize = 1600;

    Receiver(Bench& bench, Mode mode, uint32_t capacity = 64);
    Receiver(const Receiver&) = delete;
    Receiver& operator=(const Receiver&) = delete;
    ~Receiver();

    void ask_for_details();
    doca_error_t register_batches(doca_event_batch_events_number most, doca_event_batch_events_number least);
    /// Also applies the number, and posts a regular queue's buffers.
    void start(uint16_t id = 0);
    /// Takes back what is held, and progresses until the queue is idle.
    void stop();
    doca_eth_rxq_task_recv* post(doca_buf* buf);
    void release_held();
    Frames frames() const;

    doca_eth_rxq* queue = nullptr;
    doca_ctx* context = nullptr;
    doca_mmap* mmap = nullptr;
    std::span<uint8_t> memory;
    bool holds = false;
    std::vector<Arrival> arrivals;
    std::vector<doca_error_t> errors;
    std::vector<doca_buf*> held;  ///< Lent by a managed queue.
    std::vector<std::span<doca_buf*>> batches;

private:
    static void on_task(doca_eth_rxq_task_recv* task, doca_data, doca_data self);
    static void on_event(doca_eth_rxq_event_managed_recv* event, doca_buf* packet, doca_data self);
    static void on_batch(doca_eth_rxq_event_batch_managed_recv* batch, uint16_t count, doca_data self,
                         doca_error_t status, doca_buf** packets);

    Bench& bench_;
    Mode mode_;
    uint32_t capacity_;
    bool has_details_ = false;
    std::vector<doca_buf*> buffers_;
};

/// A send queue with 4 tasks and 2 batches of 32, of each type. Callbacks free them, unless it `keeps` them.
class Sender {
public:
    explicit Sender(Bench& bench, uint32_t burst_size = 128);
    Sender(const Sender&) = delete;
    Sender& operator=(const Sender&) = delete;
    ~Sender();

    void start() const;
    doca_eth_txq_task_send* task(doca_buf* packet) const;
    doca_eth_txq_task_lso_send* lso_task(doca_gather_list* headers, doca_buf* data) const;
    /// Task i has the user data i.
    doca_task_batch* batch(const std::vector<doca_buf*>& packets) const;
    /// Each submits, waits for the callback, and returns the last status that it reported.
    doca_error_t send(doca_eth_txq_task_send* task);
    doca_error_t send(doca_eth_txq_task_lso_send* task);
    doca_error_t send(doca_task_batch* batch);

    doca_eth_txq* queue = nullptr;
    doca_ctx* context = nullptr;
    bool keeps = false;
    std::vector<doca_error_t> results;  ///< Of each task, also in a batch.
    size_t error_callbacks = 0;

private:
    doca_error_t await(doca_error_t submitted);

    Bench& bench_;
};

/// The fixture of most tests.
class EthTest : public testing::Test {
protected:
    Bench bench;
    FlowPort port{bench};
};

/// For a suite that runs in each mode of receiving.
class InEachMode : public EthTest, public testing::WithParamInterface<Mode> {};
std::string mode_name(const testing::TestParamInfo<Mode>& about);
#define SOFTDPU_IN_EACH_MODE(suite) \
    INSTANTIATE_TEST_SUITE_P(Modes, suite, testing::Values(Mode::kRegular, Mode::kManaged, Mode::kBatched), mode_name)

}  // namespace softdpu::test::ethernet
