// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_eth_txq.h>
#include <doca_eth_txq_cpu_data_path.h>

#include "libs/eth/queue.hpp"
#include "libs/eth/transmitter.hpp"
#include "runtime/core/task/task_batch.hpp"

namespace softdpu::eth {
class FrameTask;
class LsoTask;
class Txq;
}  // namespace softdpu::eth

struct doca_eth_txq_task_send : softdpu::Handle<doca_eth_txq_task_send, softdpu::eth::FrameTask> {};
struct doca_eth_txq_task_lso_send : softdpu::Handle<doca_eth_txq_task_lso_send, softdpu::eth::LsoTask> {};
struct doca_eth_txq : softdpu::Handle<doca_eth_txq, softdpu::eth::Txq> {};

namespace softdpu::eth {

/// No send waits for anything. They are of that kind so that they run in order and at once, as at a card's doorbell.
constexpr TaskKind send_kind(const char* name) {
    return {.name = name,
            .supported = Cap::kEthTxq,
            .max_list_length = Cap::kEthMaxListLen,
            .failure_stops_context = true,
            .waits = true};
}

/// What the single tasks share.
class SingleSend : public Task {
public:
    Txq& queue() const;

    SendOptions options;

protected:
    friend Task;

    Status on_submit() final;
    void on_completion() final;
};

/// Sends its source as one frame.
class FrameTask final : public SingleSend, public doca_eth_txq_task_send {
public:
    static constexpr TaskKind kKind = send_kind("eth.send");

private:
    friend Task;

    Status validate() override;
    Status execute(uint32_t part, uint32_t parts) override;
};

/// Sends its source in segments.
class LsoTask final : public SingleSend, public doca_eth_txq_task_lso_send {
public:
    static constexpr TaskKind kKind = send_kind("eth.lso_send");

    doca_gather_list* headers = nullptr;

private:
    friend Task;

    Status validate() override;
    Status execute(uint32_t part, uint32_t parts) override;
};

/// What the batches share. The program writes to the arrays.
class SendBatch : public TaskBatch {
public:
    Txq& queue() const;
    /// Gives each task the queue's settings.
    void initialize();

    std::array<uint32_t, kMaxBatchSize> metadata;
    std::array<uint16_t, kMaxBatchSize> checksums;

protected:
    friend Task;

    Status on_submit() final;
    void on_completion() final;
};

class FrameBatch final : public SendBatch {
public:
    static constexpr TaskKind kKind = send_kind("eth.batch_send");

    void report(doca_eth_txq_task_batch_send_completion_cb_t callback, doca_data context_data) {
        callback(this, size(), context_data, user_data, task_data.data(), sources.data(), statuses());
    }

private:
    friend Task;

    SendOptions options_of(uint16_t task) const { return {metadata[task], checksums[task]}; }
    Status validate() override;
    Status execute(uint32_t part, uint32_t parts) override;
};

class LsoBatch final : public SendBatch {
public:
    static constexpr TaskKind kKind = send_kind("eth.batch_lso_send");

    void report(doca_eth_txq_task_batch_lso_send_completion_cb_t callback, doca_data context_data) {
        callback(this, size(), context_data, user_data, task_data.data(), sources.data(), headers.data(), statuses());
    }

    std::array<doca_gather_list*, kMaxBatchSize> headers;
    std::array<uint16_t, kMaxBatchSize> mss;

private:
    friend Task;

    SendOptions options_of(uint16_t task) const { return {metadata[task], checksums[task], mss[task]}; }
    Status validate() override;
    Status execute(uint32_t part, uint32_t parts) override;
};

/// A send queue. Its tasks run the port's egress rules on the thread that flushes them.
class Txq final : public EthQueue, public doca_eth_txq {
public:
    static Status create(Device& device, uint32_t burst_size, doca_eth_txq*& made);
    static Status check_type(uint32_t type);

    Status set_checksum(uint16_t flag, bool enabled);
    Status set_mss(uint16_t mss);
    Status set_max_header_size(uint16_t size);
    /// What a new task has.
    const SendOptions& defaults() const { return defaults_; }

    // For the tasks. The buffers are valid operands with `length` bytes of data.
    Status admit_send(uint32_t packets);
    Status check_frame(const Buf& packet, size_t length, const SendOptions& options) const;
    Status check_segments(const doca_gather_list* headers, const Buf& payload, size_t length,
                          const SendOptions& options) const;
    Transmitter& transmitter() { return transmitter_; }
    /// Ends a task's `execute`. Its frames leave now, or with those of the other tasks of this flush.
    Status finish_send() {
        if (!tasks().expect_more()) transmitter_.flush();
        return DOCA_SUCCESS;
    }

    TaskPool<FrameTask, doca_eth_txq_task_send> frames{*this};
    TaskPool<LsoTask, doca_eth_txq_task_lso_send> lsos{*this};
    TaskBatchPool<FrameBatch, doca_eth_txq_task_batch_send_completion_cb_t> frame_batches{*this};
    TaskBatchPool<LsoBatch, doca_eth_txq_task_batch_lso_send_completion_cb_t> lso_batches{*this};

private:
    explicit Txq(Device& device) : EthQueue(device, "send"), transmitter_(nic_, device[Cap::kEthMaxLsoMsgSize]) {}

    Status check_list_and_flags(const Buf& buf, const SendOptions& options) const;
    void after_flush() override;
    void on_idle() override;

    SendOptions defaults_{.mss = 1500};
    uint16_t max_header_size_ = 74;
    bool uses_port_ = false;
    Transmitter transmitter_;
};

inline Txq& SingleSend::queue() const { return static_cast<Txq&>(context()); }
inline Txq& SendBatch::queue() const { return static_cast<Txq&>(context()); }

}  // namespace softdpu::eth
