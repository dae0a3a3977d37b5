// SPDX-License-Identifier: Apache-2.0
// The entry points of softdpu/flow.h, which give packets to a port and take them back in memory.
#include <softdpu/flow.h>

#include "libs/flow/api/guard.hpp"
#include "runtime/base/per_thread.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

static_assert(SOFTDPU_FLOW_MAX_FRAME == kMaxFrame && SOFTDPU_FLOW_EXIT_QUEUES == static_cast<int>(Exit::kQueues) &&
              SOFTDPU_FLOW_EXIT_KERNEL == static_cast<int>(Exit::kKernel));

class CallbackSink final : public Sink {
public:
    CallbackSink(softdpu_flow_sink_cb_t callback, void* cookie) : callback_(callback), cookie_(cookie) {}

    size_t take(std::span<const netdev::Frame> frames) const override {
        softdpu_flow_packet packets[kBurst];
        std::ranges::transform(frames, packets, [](const netdev::Frame& frame) {
            return softdpu_flow_packet{frame.data, frame.length, frame.meta, frame.hash, frame.queue};
        });
        return callback_(cookie_, packets, frames.size());
    }

private:
    softdpu_flow_sink_cb_t callback_;
    void* cookie_;
};

Status run_packets(Port& port, bool from_program, std::span<const softdpu_flow_packet> packets) {
    SOFTDPU_TRY(FlowLibrary::check_caller());
    auto& frames = PerThread<std::array<netdev::Frame, kBurst>>::get();
    while (!packets.empty()) {
        const size_t count = std::min(kBurst, packets.size());
        for (size_t i = 0; i < count; ++i) {
            frames[i].data = packets[i].data;
            frames[i].length = packets[i].length;
            frames[i].meta = packets[i].meta;
        }
        packets = packets.subspan(count);
        for (const auto& next : packets.first(std::min(kBurst, packets.size()))) __builtin_prefetch(next.data);
        const RcuReadGuard guard;
        from_program ? port.transmit({frames.data(), count}) : port.receive({frames.data(), count});
    }
    return DOCA_SUCCESS;
}

}  // namespace

doca_error_t softdpu_flow_port_receive(doca_flow_port* port, const softdpu_flow_packet* packets, size_t count) {
    return api(NON_NULL(port, packets), [&] { return run_packets(self(port), false, {packets, count}); });
}

doca_error_t softdpu_flow_port_transmit(doca_flow_port* port, const softdpu_flow_packet* packets, size_t count) {
    return api(NON_NULL(port, packets), [&] { return run_packets(self(port), true, {packets, count}); });
}

doca_error_t softdpu_flow_port_set_sink(doca_flow_port* port, softdpu_flow_exit exit, softdpu_flow_sink_cb_t sink,
                                        void* cookie) {
    const auto replace = [&](Lock& /*lock*/) {
        SOFTDPU_TRY(check_port(port));
        SOFTDPU_TRY(check_enum("the exit", exit, SOFTDPU_FLOW_EXIT_KERNEL));
        self(port).sinks[exit].replace(sink != nullptr ? new CallbackSink(sink, cookie) : nullptr);
        return DOCA_SUCCESS;
    };
    return sink == nullptr ? cleaning_up(NON_NULL(port), replace) : locked(NON_NULL(port), replace);
}

doca_error_t softdpu_flow_port_get_counters(doca_flow_port* port, softdpu_flow_port_counters* counters) {
    return api(NON_NULL(port, counters), [&] {
        SOFTDPU_TRY(FlowLibrary::check_own());
        const auto& [received, transmitted, malformed, bad_size, looped, dropped, sent, lost] = self(port).counters;
        *counters = {received, transmitted, malformed, bad_size, looped, dropped, {}, {}};
        std::ranges::copy(sent, counters->sent);
        std::ranges::copy(lost, counters->lost);
        return DOCA_SUCCESS;
    });
}

doca_error_t softdpu_flow_port_get_drops(doca_flow_port* port, softdpu_flow_drop* drops, size_t* count) {
    return api(NON_NULL(port, count), [&] {
        SOFTDPU_TRY(FlowLibrary::check_own());
        const size_t room = std::exchange(*count, static_cast<size_t>(netdev::Drop::kCount));
        if (drops == nullptr) return DOCA_SUCCESS;
        if (room < *count) return fail(DOCA_ERROR_TOO_BIG, "there are {} causes, and room for {}", *count, room);
        for (size_t i = 0; i < *count; ++i) {
            const auto cause = static_cast<netdev::Drop>(i);
            drops[i] = {name_of(cause), self(port).nic.drops[cause]};
        }
        return DOCA_SUCCESS;
    });
}
