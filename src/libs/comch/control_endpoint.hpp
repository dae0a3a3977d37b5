// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/comch/connection.hpp"
#include "runtime/core/task/task_pool.hpp"
#include "runtime/device/node.hpp"

// Events carry nothing that a program can ask for.
struct doca_comch_event_msg_recv {};
struct doca_comch_event_consumer {};
struct doca_comch_event_connection_status_changed {};

namespace softdpu::comch {

inline bool can_serve(const Device& device) { return device[Cap::kComchServer] != 0 && device.has_representors(); }

/// A process that sees both sides may use any function, since a host's card can have any address.
inline bool can_be_client(const Device& device) {
    return device[Cap::kComchClient] != 0 && device.node().side() != Side::kDpu;
}

/// The base of a server and a client: settings, send tasks, callbacks, and the polling of connections.
class ControlEndpoint : public Context {
public:
    // For the program.

    uint32_t max_message_size() const { return max_message_size_; }
    uint32_t receive_queue_size() const { return receive_queue_size_; }
    Status set_max_message_size(uint32_t size);
    Status set_receive_queue_size(uint32_t size);
    Status set_message_callback(doca_comch_event_msg_recv_cb_t callback);
    Status set_consumer_callbacks(doca_comch_event_consumer_cb_t on_new, doca_comch_event_consumer_cb_t on_expired);
    Status allocate_send(ComchConnection& connection, link::Bytes message, doca_comch_task_send*& task);

    TaskPool<ControlSendTask, doca_comch_task_send> sends{*this};

    // For connections. A callback may destroy the endpoint, so callers touch nothing after a call that can make one.

    link::Poller& poller() { return poller_; }
    std::shared_ptr<DataPath> make_data_path(ComchConnection& connection) {
        return std::make_shared<DataPath>(*this, connection, with_notices_);
    }
    /// Whether another connection may open.
    virtual bool has_room() const { return true; }
    virtual void opened(ComchConnection& connection) = 0;
    /// Queues a connection that the peer or an error has closed, to be reported in later steps.
    void lost(ComchConnection& connection) { lost_.push(connection); }
    void report_message(ComchConnection& connection, std::span<uint8_t> message);
    void report_consumer(ComchConnection& connection, uint32_t id, bool is_new);

protected:
    ControlEndpoint(Device& device, std::string_view name);
    static Status check_name(const Device& device, const char* name);

    const std::string& name() const { return name_; }
    /// The name on the link of the server for the function with this service key.
    std::string service(std::string_view key) const { return fmt::format("comch/{}/{}", key, name_); }
    Status check_owns(const ComchConnection& connection) const;
    ComchConnection& add_connection(bool is_client) {
        return *connections_.emplace_back(std::make_unique<ComchConnection>(*this, is_client));
    }
    std::span<const std::unique_ptr<ComchConnection>> connections() const { return connections_; }

    /// Called when the listener is ready. Returns whether anything happened.
    virtual bool accept() { return false; }
    /// The final report of a lost connection, after those of its expired consumers.
    virtual void ended(ComchConnection& connection) = 0;

    bool needs_tasks() const override { return false; }
    void before_stop() override;
    void on_stop() override;

private:
    bool poll() final;
    bool arm_events() final { return !lost_.empty() || !with_notices_.empty() || poller_.arm(); }
    void report_loss();
    void activate_those_with_notices();

    const std::string name_;
    uint32_t max_message_size_;
    uint32_t receive_queue_size_;
    doca_comch_event_msg_recv_cb_t on_message_ = nullptr;
    doca_comch_event_consumer_cb_t on_new_consumer_ = nullptr;
    doca_comch_event_consumer_cb_t on_expired_consumer_ = nullptr;
    FailOnce no_callback_;

    link::Poller poller_;
    std::vector<std::unique_ptr<ComchConnection>> connections_;
    IntrusiveQueue<ComchConnection> lost_;
    ConnectionsWithNotices with_notices_;
};

}  // namespace softdpu::comch
