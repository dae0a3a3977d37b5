// SPDX-License-Identifier: Apache-2.0
// Comch's four contexts, each recording what its callbacks hear.
#pragma once

#include <doca_comch.h>
#include <doca_comch_consumer.h>
#include <doca_comch_producer.h>

#include "support/peer.hpp"

namespace softdpu::test {

class Comch : public Linked {
protected:
    Comch() { take_log(); }
};

inline constexpr const char* kService = "service";
inline constexpr const char* kHost = "b1:00.0";

/// How many allocations a test of a hundred or more messages may see: UCX sets some things up at first use.
size_t allowed_allocations();

Bytes numbered(uint32_t number, size_t size = 64);

/// Makes progress until there is nothing to do.
void settle(const Bench& bench);

class Recorder {
public:
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;

    doca_ctx_states state() const { return get(doca_ctx_get_state, context); }
    bool is(doca_ctx_states wanted) const { return !states.empty() && states.back() == wanted; }
    void stop() const;

    Bench& bench;
    doca_ctx* context = nullptr;
    std::vector<doca_ctx_states> states;
    /// Of its tasks, in the order of their callbacks.
    std::vector<doca_error_t> outcomes;
    uint32_t submit_flags = DOCA_TASK_SUBMIT_FLAG_FLUSH;

protected:
    explicit Recorder(Bench& place) : bench(place) {}
    ~Recorder() = default;

    void adopt(doca_ctx* made);
    static void record(doca_task* task, doca_data recorder);
    /// Frees the task if it is refused.
    doca_error_t submit(doca_task* task) const;
};

class ControlEnd : public Recorder {
public:
    /// To `to`, or else to `connection`.
    doca_error_t try_send(const Bytes& message, doca_comch_connection* to = nullptr);
    /// Retries on AGAIN, and waits for the task to succeed.
    void send(const Bytes& message, doca_comch_connection* to = nullptr);
    Bytes receive();
    uint32_t await_consumer();

    doca_comch_server* server = nullptr;
    doca_comch_client* client = nullptr;
    /// The latest.
    doca_comch_connection* connection = nullptr;
    std::deque<Bytes> inbox;
    /// Takes the place of the inbox.
    std::function<void(doca_comch_connection*, std::span<uint8_t>)> on_message;
    std::vector<uint32_t> new_consumers;
    std::vector<uint32_t> expired_consumers;

protected:
    using Recorder::Recorder;
    static ControlEnd& of(doca_comch_connection* connection);
    static void sent(doca_comch_task_send* task, doca_data, doca_data recorder);
    static void received(doca_comch_event_msg_recv*, uint8_t* message, uint32_t length, doca_comch_connection* from);
    static void consumer_came(doca_comch_event_consumer*, doca_comch_connection* from, uint32_t id);
    static void consumer_went(doca_comch_event_consumer*, doca_comch_connection* from, uint32_t id);
};

class ServerEnd : public ControlEnd {
public:
    /// `listed` is the representor's place in the device's list.
    explicit ServerEnd(Bench& place, const std::string& name = kService, size_t listed = 0);
    ~ServerEnd();
    /// Starts, tells the peer so, and waits for its connection.
    void meet(const Peer& peer);

    doca_dev_rep* representor = nullptr;
    size_t connects = 0;
    size_t disconnects = 0;
};

class ClientEnd : public ControlEnd {
public:
    /// On `device`, or else on that of `place`.
    explicit ClientEnd(Bench& place, const std::string& name = kService, doca_dev* device = nullptr);
    ~ClientEnd();
    void connect();
};

/// A peer whose client connects once the server says so, runs `body`, and stops.
Peer client_peer(const std::function<void(Peer&, ClientEnd&)>& body);
/// `Peer::hear`, with progress meanwhile.
Bytes hear(const Peer& peer, const Bench& bench);

class ProducerEnd : public Recorder {
public:
    ProducerEnd(Bench& place, doca_comch_connection* connection);
    ~ProducerEnd();
    doca_error_t try_send(uint32_t consumer, const doca_buf* buf, Bytes immediate = {});
    /// Retries on AGAIN, and waits for the task to succeed.
    void send(uint32_t consumer, const doca_buf* buf, const Bytes& immediate = {});

    doca_comch_producer* producer = nullptr;
};

class ConsumerEnd : public Recorder {
public:
    struct Arrival {
        Bytes data;
        Bytes immediate;
        uint32_t producer;
    };

    ConsumerEnd(Bench& place, doca_comch_connection* connection, size_t memory_size = 1 << 16,
                uint32_t permissions = DOCA_ACCESS_FLAG_PCI_READ_WRITE);
    ~ConsumerEnd();
    /// Waits until it runs.
    void start();
    /// An empty list over the next bytes of its memory.
    doca_buf* buffer(size_t room, const std::vector<size_t>& cuts = {});
    doca_error_t post(doca_buf* buf);
    void await(size_t outcome_count) const;

    doca_comch_consumer* consumer = nullptr;
    std::vector<Arrival> arrivals;
    bool keep_arrivals = true;

private:
    std::span<uint8_t> memory_;
    doca_mmap* mmap_;
};

}  // namespace softdpu::test
