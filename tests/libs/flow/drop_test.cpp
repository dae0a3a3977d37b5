// SPDX-License-Identifier: Apache-2.0
// Every frame that no rule drops either leaves, or is counted under a name and logged.
#include <random>

#include "libs/flow/rig.hpp"
#include "libs/flow/tunnels.hpp"

namespace softdpu::test::flow {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(FlowDrops, AreLoggedOnceWithTheirPipeAndSummedAtTheStop) {
    Rig rig;
    ok(softdpu_flow_port_set_sink(rig.ports[0], SOFTDPU_FLOW_EXIT_KERNEL, nullptr, nullptr));
    rig.receive(std::vector(50, eth()));
    rig.rule({.name = "unwrap", .actions = {decap(true)}});
    rig.receive(std::vector(70, eth()));
    EXPECT_EQ(rig.drops(), (Drops{{"no_kernel", 50}, {"missing_header", 70}}));
    EXPECT_EQ(rig.counters().dropped, 0U);
    EXPECT_THAT(take_log(),
                ElementsAre(HasSubstr("(no_kernel)"), HasSubstr("(missing_header, first in pipe 'unwrap')")));
    ok(doca_flow_port_stop(std::exchange(rig.ports[0], nullptr)));
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("70 missing_header, 50 no_kernel")));
}

TEST(FlowDrops, TheListSaysHowMuchRoomItNeeds) {
    Rig rig;
    softdpu_flow_drop one{};
    size_t count = 1;
    refused(softdpu_flow_port_get_drops(rig.ports[0], &one, &count), DOCA_ERROR_TOO_BIG, {"room for 1"});
    EXPECT_GT(count, 1U);
}

// Random graphs, in which packets loop, lack tunnels, outgrow the limit and meet sinks that are full.
TEST(FlowDrops, FramesInEqualFramesOutPlusNamedDrops) {
    Rig rig;
    const auto take_half = [](void*, const softdpu_flow_packet*, size_t count) { return count / 2; };
    ok(softdpu_flow_port_set_sink(rig.ports[1], SOFTDPU_FLOW_EXIT_WIRE, take_half, nullptr));
    ok(softdpu_flow_port_set_sink(rig.ports[0], SOFTDPU_FLOW_EXIT_QUEUES, nullptr, nullptr));
    Actions tagging = zeroed<Actions>();
    tagging.has_push = true;
    tagging.push.vlan.vlan_hdr.tci = htons(1);
    const Actions choices[] = {mark(1), decap(true), tagging};
    for (uint32_t seed = 1; seed <= 60; ++seed) {
        std::mt19937 random(seed);
        std::vector<Pipe*> pipes;
        const auto some_forward = [&] {
            const doca_flow_fwd ends[] = {to_port(0), to_port(1), to_kernel(), to_program(),
                                          forward(DOCA_FLOW_FWD_DROP)};
            return random() % 2 == 0 ? ends[random() % std::size(ends)] : to_pipe(pipes[random() % pipes.size()]);
        };
        for (int i = 0; i < 3; ++i) {
            pipes.push_back(rig.pipe({.root = i == 0,
                                      .match = match_destination(kPerEntry),
                                      .actions = {choices[random() % 3]},
                                      .fwd = forward(DOCA_FLOW_FWD_CHANGEABLE)}));
        }
        for (Pipe* pipe : pipes) {
            for (uint32_t address = 0; address < 4; ++address)
                rig.add(pipe, {.match = match_destination(address), .fwd = some_forward()});
            const doca_flow_fwd miss = some_forward();
            ok(doca_flow_pipe_update_miss(pipe, &miss));
        }
        std::vector<Bytes> frames;
        for (int i = 0; i < 80; ++i) {
            const Ip4 header{.destination = static_cast<uint32_t>(random() % 6)};
            Bytes& frame =
                frames.emplace_back(eth({}, ip4(header, random() % 2 == 0 ? vxlan(1, packet_to(1)) : udp())));
            if (random() % 8 == 0) frame.resize(std::array{5, 40, 9215, 9217}[random() % 4]);
        }
        rig.receive(frames);
        ASSERT_EQ(rig.unaccounted(), 0) << "seed " << seed;
        doca_flow_port_pipes_flush(rig.ports[0]);
    }
    using testing::Key;
    EXPECT_THAT(rig.drops(0),
                ElementsAre(Key("bad_size"), Key("loop"), Key("missing_header"), Key("no_queue"), Key("too_big")));
    EXPECT_THAT(rig.drops(1), ElementsAre(Key("wire_full")));
}

}  // namespace
}  // namespace softdpu::test::flow
