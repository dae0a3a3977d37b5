// SPDX-License-Identifier: Apache-2.0
// Comch's four contexts, started and counting what their callbacks hear. Each has a progress engine of its own unless
// it is given one. A failed task ends the process.
#pragma once

#include <doca_comch.h>
#include <doca_comch_consumer.h>
#include <doca_comch_producer.h>
#include <doca_ctx.h>
#include <doca_pe.h>

#include <memory>
#include <span>
#include <vector>

#include "process.hpp"

namespace softdpu::bench {

/// How many tasks a context may have in flight.
inline constexpr uint32_t kWindow = 64;

class ComchEnd {
public:
    ComchEnd(const ComchEnd&) = delete;
    ComchEnd& operator=(const ComchEnd&) = delete;

    bool progress() const { return doca_pe_progress(engine) != 0; }
    template <class Done>
    void progress_until(Done&& done) const {
        spin_until([&] { return done() || (progress(), false); });
    }
    doca_ctx_states state() const;
    void stop() const;

    doca_pe* engine;
    size_t submitted = 0;
    size_t completed = 0;

protected:
    explicit ComchEnd(doca_pe* shared);
    ~ComchEnd();

    void adopt(doca_ctx* context);
    void start() const;
    /// Returns false for AGAIN, and then frees the task.
    bool submit(doca_task* task, bool flush);
    static void sent(doca_task* task, doca_data end);

private:
    const bool owns_engine_;
    doca_ctx* context_ = nullptr;
};

class ControlEnd : public ComchEnd {
public:
    /// Returns false for AGAIN.
    bool send(std::span<const uint8_t> message, bool flush = true) { return send(connection, message, flush); }

    doca_dev* device = nullptr;
    doca_comch_connection* connection = nullptr;  ///< The latest.
    std::vector<uint32_t> consumers;              ///< The other end's.
    size_t received = 0;
    size_t received_bytes = 0;
    bool echoes = false;

protected:
    ControlEnd() : ComchEnd(nullptr) {}
    bool send(doca_comch_connection* to, std::span<const uint8_t> message, bool flush);
    static ControlEnd& of(doca_comch_connection* connection);
    static void on_sent(doca_comch_task_send* task, doca_data, doca_data end);
    static void on_message(doca_comch_event_msg_recv*, uint8_t* message, uint32_t length, doca_comch_connection* from);
    static void on_consumer(doca_comch_event_consumer*, doca_comch_connection* from, uint32_t id);

    doca_comch_server* server_ = nullptr;
    doca_comch_client* client_ = nullptr;
};

class ServerEnd : public ControlEnd {
public:
    ServerEnd();
    ~ServerEnd();
    /// The share of a CPU that the process uses in a second of waiting on the notification handle.
    double cpu_while_waiting() const;

    size_t clients = 0;
};

class ClientEnd : public ControlEnd {
public:
    /// Waits until the server has accepted it.
    ClientEnd();
    ~ClientEnd();
};

/// Buffers over one stretch of memory, as ucx_perftest has one for all its messages. They last until the process ends.
struct Buffers {
    Buffers(doca_dev* device, size_t count, size_t size, bool full);

    doca_mmap* mmap = nullptr;
    std::vector<doca_buf*> all;
};

class ProducerEnd : public ComchEnd {
public:
    explicit ProducerEnd(const ControlEnd& control, doca_pe* shared = nullptr);
    ~ProducerEnd();
    /// Returns false for AGAIN.
    bool send(uint32_t consumer, const doca_buf* buf, bool flush = true);

private:
    doca_comch_producer* producer_ = nullptr;
};

/// Keeps a receive posted for each of its buffers.
class ConsumerEnd : public ComchEnd {
public:
    /// Makes progress on `control` too, until the consumer runs.
    ConsumerEnd(const ControlEnd& control, const Buffers& buffers, doca_pe* shared = nullptr);
    ~ConsumerEnd();

    size_t received_bytes = 0;

private:
    doca_comch_consumer* consumer_ = nullptr;
    bool stopping_ = false;
};

}  // namespace softdpu::bench
