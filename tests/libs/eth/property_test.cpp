// SPDX-License-Identifier: Apache-2.0
// Random traffic against plain models. RC_PARAMS has the seed.
#include <rapidcheck/gtest.h>

#include "libs/eth/queues.hpp"

namespace softdpu::test::ethernet {
namespace {

size_t below(size_t limit) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, limit)); }

RC_GTEST_PROP(EthProperty, AQueueKeepsExactlyTheFramesThatFitAndFindRoom, ()) {
    const auto mode = static_cast<Mode>(below(3));
    const auto capacity = static_cast<uint32_t>(1 + below(40));
    Bench bench;
    const FlowPort port(bench);
    Receiver receiver(bench, mode, capacity);
    receiver.start();
    port.forward_to();
    Frames expected;
    for (size_t step = below(12); step > 0; --step) {
        Frames burst(1 + below(50));
        size_t occupied = expected.size() - receiver.arrivals.size() + receiver.held.size();
        for (Bytes& frame : burst) {
            frame = random_bytes(14 + below(1800), static_cast<uint32_t>(below(1000)));
            if (frame.size() > Receiver::kPacketSize || occupied == capacity) continue;
            expected.push_back(frame);
            ++occupied;
        }
        port.receive(burst);
        receiver.holds = mode != Mode::kRegular && below(2) == 0;
        for (size_t calls = below(40); calls > 0; --calls) doca_pe_progress(bench.engine);
        for (size_t releases = below(receiver.held.size() + 1); releases > 0; --releases) {
            const auto chosen = receiver.held.begin() + static_cast<ptrdiff_t>(below(receiver.held.size()));
            ok(doca_buf_dec_refcount(*chosen, nullptr));
            receiver.held.erase(chosen);
        }
    }
    settle(bench);
    RC_ASSERT(receiver.frames() == expected);
}

RC_GTEST_PROP(EthProperty, SegmentsAreThePacketsThatASenderWouldHaveBuilt, ()) {
    const bool is_ip4 = below(2) == 0;
    const bool is_tcp = below(2) == 0;
    const flow::Eth link{.tags = std::vector<flow::Tag>(below(2), {9})};
    const Bytes options(4 * below(4), 1);
    const auto first_id = *rc::gen::arbitrary<uint16_t>();
    const auto first_sequence = UINT32_MAX - static_cast<uint32_t>(below(10000));
    const auto mss = static_cast<uint16_t>(1 + below(3000));
    const Bytes data = random_bytes(2 + below(size_t{40} * mss), mss);
    const auto frame = [&](size_t index, const Bytes& piece) {
        const auto sequence = static_cast<uint32_t>(first_sequence + index * mss);
        const flow::Segment segment = is_tcp ? tcp({.sequence = sequence, .options = options}, piece) : udp({}, piece);
        const flow::Ip4 header{.identification = static_cast<uint16_t>(first_id + index), .options = options};
        return eth(link, is_ip4 ? ip4(header, segment) : ip6({}, segment));
    };
    Frames expected;
    for (size_t at = 0; at < data.size(); at += mss)
        expected.push_back(frame(at / mss, {data.data() + at, data.data() + std::min(data.size(), at + mss)}));

    Bench bench;
    FlowPort port(bench);
    port.record_wire();
    Sender sender(bench);
    ok(doca_eth_txq_set_max_lso_header_size(sender.queue, 128));
    ok(doca_eth_txq_set_max_send_buf_list_len(sender.queue, 2));
    ok(doca_eth_txq_set_mss(sender.queue, mss));
    sender.start();
    Bytes headers = frame(0, {});
    doca_gather_list list{headers.data(), headers.size(), nullptr};
    ok(sender.send(sender.lso_task(&list, bench.source(data, {1 + below(data.size() - 1)}))));
    RC_ASSERT(port.wire == expected);
}

}  // namespace
}  // namespace softdpu::test::ethernet
