// SPDX-License-Identifier: Apache-2.0
// A Flow program on the public API: what hits on port 0 leaves by port 1, and the rest is dropped.
#pragma once

#include "libs/flow/workload.hpp"
#include "measure.hpp"

namespace softdpu::bench {

class Forwarder {
public:
    /// Unless the ports have wires, port 1's is a sink that takes everything.
    explicit Forwarder(size_t counters, bool has_wires = false);
    Forwarder(const Forwarder&) = delete;
    Forwarder& operator=(const Forwarder&) = delete;
    ~Forwarder();

    /// Each makes a pipe, and adds the entries in batches. Tuples and prefixes get a counter each.
    void load(std::span<const Tuple> tuples);
    void load(std::span<const Prefix> prefixes);
    void load(std::span<const AclRule> rules);

    /// Its operation is one burst. It throws unless every packet was forwarded.
    Contender forwarding(const Traffic& traffic);
    uint64_t forwarded();

private:
    doca_flow_pipe* make_pipe(doca_flow_pipe_type type, const doca_flow_match& match, size_t size,
                              doca_flow_pipe* next = nullptr);
    template <class Rule, class Add>
    void add_all(std::span<const Rule> rules, Add add);

    std::array<doca_dev*, 2> devices_{};
    std::array<doca_flow_port*, 2> ports_{};
};

}  // namespace softdpu::bench
