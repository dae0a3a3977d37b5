// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/channel/channel_probe.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <thread>
#include <utility>

#include "runtime/diag/faults.hpp"
#include "runtime/diag/options.hpp"
#include "runtime/diag/stats.hpp"
#include "runtime/diag/trace.hpp"

namespace softdpu::link {
namespace {

/// A name's random part is what admits a peer, and so stays out of a file that users pass around.
std::string_view without_secret(std::string_view service) {
    constexpr size_t kDigits = 32;
    const size_t prefix_size = service.find_last_not_of("0123456789abcdef") + 1;
    return service.size() - prefix_size >= kDigits ? service.substr(0, service.size() - kDigits) : service;
}

/// Both ends compute the same id unaided, by counting the connections between the two processes for the service.
uint64_t connection_id(std::string_view service, pid_t connector, pid_t listener, bool connects) {
    constexpr size_t kMaxCounted = 1 << 16;
    static auto& counts = *new std::map<std::pair<uint64_t, bool>, uint64_t>;
    uint64_t id = diag::splitmix64(static_cast<uint64_t>(connector) << 32 | static_cast<uint64_t>(listener));
    for (const char c : service) id = diag::splitmix64(id + static_cast<uint8_t>(c));
    const auto held = diag::lock();
    if (counts.size() == kMaxCounted) counts.clear();
    return diag::splitmix64(id + counts[{id, connects}]++);
}

}  // namespace

ChannelProbe::ChannelProbe(std::string_view service, bool connects, pid_t peer) {
    if (!diag::options.trace) return;
    args_ = fmt::format(R"("service":{},"peer":{})", diag::json_string(without_secret(service)), peer);
    const uint64_t id = connection_id(service, connects ? ::getpid() : peer, connects ? peer : ::getpid(), connects);
    out_.next_id = diag::splitmix64(id + (connects ? 0 : 1));
    in_.next_id = diag::splitmix64(id + (connects ? 1 : 0));
}

bool ChannelProbe::may_send() {
    if (diag::options.faults && !std::exchange(passed_, true)) {
        const diag::FaultEffect fault = diag::pass_fault_point("link");
        std::this_thread::sleep_for(fault.delay);
        if (fault.error != DOCA_SUCCESS) return false;
    }
    if (diag::options.trace) send_began_ = diag::trace_clock();
    return true;
}

void ChannelProbe::sent(size_t bytes) {
    passed_ = false;
    record(out_, send_began_, bytes);
}

void ChannelProbe::peeked(size_t bytes) {
    if (!std::exchange(peeked_, true)) record(in_, diag::options.trace ? diag::trace_clock() : 0, bytes);
}

void ChannelProbe::record(TraceFlow& flow, int64_t start, size_t bytes) {
    if (diag::options.stats) diag::count_in_stats(flow.name, false, bytes, -1);
    if (!diag::options.trace) return;
    diag::trace_span("link", flow.name, start, fmt::format(R"({},"bytes":{})", args_, bytes),
                     fmt::format(R"(,"bind_id":"{:#x}","{}":true)", flow.next_id++, flow.arrow));
}

}  // namespace softdpu::link
