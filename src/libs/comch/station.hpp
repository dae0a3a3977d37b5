// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/comch/connection.hpp"
#include "runtime/core/task/task_pool.hpp"

// Events carry nothing that a program can ask for.
struct doca_comch_event_msg_recv {};
struct doca_comch_event_consumer {};
struct doca_comch_event_connection_status_changed {};

namespace softdpu::comch {

/// What a server and a client share: settings, send tasks, callbacks, and the polling of connections.
class Station : public Context {
public:
    // For the program.

    uint32_t max_message_size() const { return max_message_size_; }
    uint32_t receive_queue_size() const { return receive_queue_size_; }
    Status set_max_message_size(uint32_t size);
    Status set_receive_queue_size(uint32_t size);
    Status set_message_callback(doca_comch_event_msg_recv_cb_t callback);
    Status set_consumer_callbacks(doca_comch_event_consumer_cb_t on_new, doca_comch_event_consumer_cb_t on_expired);
    Status allocate_send(Connection& connection, link::Bytes message, doca_comch_task_send*& task);

    TaskPool<SendTask, doca_comch_task_send> sends{*this};

    // For connections. A callback may destroy the station, so a call that can make one comes last.

    link::Poller& poller() { return poller_; }
    std::shared_ptr<Session> make_session() { return std::make_shared<Session>(*this, has_mail_); }
    /// Whether another connection may open.
    virtual bool has_room() const { return true; }
    virtual void opened(Connection& connection) = 0;
    /// The connection has closed by itself. The program hears of it in later steps.
    void lost(Connection& connection) { lost_.push(connection); }
    void report_message(Connection& connection, std::span<uint8_t> message);
    void report_consumer(Connection& connection, uint32_t id, bool is_new);

protected:
    /// `function` is the number of the host's PCI function.
    Station(Device& device, unsigned function, std::string_view name);
    static Status check_name(const Device& device, const char* name);

    const std::string& name() const { return name_; }
    /// The name on the link.
    std::string service() const { return fmt::format("comch/{}/{}", function_, name_); }
    unsigned function() const { return function_; }
    Status check_owns(const Connection& connection) const;
    Connection& add_connection() { return *connections_.emplace_back(std::make_unique<Connection>(*this)); }
    std::span<const std::unique_ptr<Connection>> connections() const { return connections_; }

    /// An endpoint that is no connection's has come up. Returns whether anything happened.
    virtual bool accept() { return false; }
    /// The last that is heard of a lost connection.
    virtual void ended(Connection& connection) = 0;

    bool needs_tasks() const override { return false; }
    Status check_stoppable() override;
    void on_stop() override;

private:
    bool poll() final;
    bool arm_events() final { return !lost_.empty() || has_mail_ || poller_.arm(); }
    void report_loss();

    const unsigned function_;
    const std::string name_;
    uint32_t max_message_size_;
    uint32_t receive_queue_size_;
    doca_comch_event_msg_recv_cb_t on_message_ = nullptr;
    doca_comch_event_consumer_cb_t on_new_consumer_ = nullptr;
    doca_comch_event_consumer_cb_t on_expired_consumer_ = nullptr;
    FailOnce unheard_;

    link::Poller poller_;
    std::vector<std::unique_ptr<Connection>> connections_;
    IntrusiveQueue<Connection> lost_;
    std::atomic<bool> has_mail_{false};
};

}  // namespace softdpu::comch
