// SPDX-License-Identifier: Apache-2.0
// A Flow program on the public API, with two ports: what hits on one leaves by the other, and the rest is dropped.
#pragma once

#include <optional>

#include "libs/flow/workload.hpp"
#include "measure.hpp"

namespace softdpu::bench {

struct PipeShape {
    doca_flow_pipe_type type = DOCA_FLOW_PIPE_BASIC;
    uint16_t port = 0;
    bool is_root = true;
    size_t size = 1;
    doca_flow_match match{};
    doca_flow_monitor monitor{};
    std::optional<doca_flow_actions> actions{};
    /// By default, to the other port.
    std::optional<doca_flow_fwd> fwd{};
};

/// The pipe for a million 5-tuples, each with a counter.
PipeShape tuple_pipe(size_t size);
void set_tuple(doca_flow_match& match, const Tuple& tuple);
doca_flow_fwd to_port(uint16_t id);
doca_flow_fwd to_pipe(doca_flow_pipe* pipe);

class Forwarder {
public:
    static constexpr uint16_t kQueues = 2;

    /// In a switch, port 1 is a representor.
    enum class Mode : uint8_t { kVnf, kSwitch };

    /// `resources` is the number of counters, and of meters.
    explicit Forwarder(size_t resources, Mode mode = Mode::kVnf, const std::function<void()>& before_ports = {});
    Forwarder(const Forwarder&) = delete;
    Forwarder& operator=(const Forwarder&) = delete;
    ~Forwarder();

    doca_flow_port* port(uint16_t id) const { return ports_[id]; }
    doca_flow_pipe* make_pipe(const PipeShape& shape);
    void make_root(uint16_t port, doca_flow_pipe* next);
    /// Calls `add(index, flags)` for each entry, and processes the queue after each batch.
    template <class Add>
    void add_all(size_t count, uint16_t port, uint16_t queue, Add&& add) {
        for (size_t i = 0; i < count; ++i) {
            const bool last = (i + 1) % kBurst == 0 || i + 1 == count;
            ok(add(i, last ? DOCA_FLOW_ENTRY_FLAGS_NO_WAIT : DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH));
            if (last) ok(doca_flow_entries_process(ports_[port], queue, 0, 0));
        }
    }
    void add_tuples(doca_flow_pipe* pipe, std::span<const Tuple> tuples, uint16_t queue = 0);

    /// Each makes a pipe, and adds the entries. Tuples and prefixes get a counter each.
    void load(std::span<const Tuple> tuples) { add_tuples(make_pipe(tuple_pipe(tuples.size())), tuples); }
    void load(std::span<const Prefix> prefixes, uint16_t port = 0);
    void load(std::span<const AclRule> rules);

    /// Its operation is one burst. It throws unless every packet was forwarded.
    Contender forwarding(const Traffic& traffic, uint16_t port = 0);

private:
    std::array<doca_dev*, 2> devices_{};
    doca_dev_rep* representor_ = nullptr;
    std::array<doca_flow_port*, 2> ports_{};
    size_t forwarded_ = 0;
};

}  // namespace softdpu::bench
