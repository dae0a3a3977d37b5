// SPDX-License-Identifier: Apache-2.0
// When a capture file's replay begins, and how it waits for room.
#include "runtime/netdev/rig.hpp"

namespace softdpu::test {
namespace {

class Replay : public Ports {
protected:
    /// Polls for several times as long as a replay needs to take that as a sign.
    static void poll_for_a_while(Nic& nic) {
        for (int turn = 0; turn < 150; ++turn, std::this_thread::sleep_for(1ms)) nic.note_poll();
    }
    static void poll_until_all_arrive(Nic& nic, BoundedQueue& queue, const Frames& frames) {
        eventually([&] { return nic.note_poll(), queue.consume() >= frames.size(); });
        EXPECT_EQ(queue.all(), frames);
    }
};

TEST_F(Replay, WaitsForRoomInAQueue) {
    const Frames frames = short_frames(1000);
    write_capture("in", frames);
    set_ports("pcap:in:+quiet=3600000");
    BoundedQueue& slow = start_with_queue(a, 0, 7);
    poll_until_all_arrive(a, slow, frames);
    a.stop();
    EXPECT_EQ(slow.missed, 0);
    EXPECT_THAT(take_log(), testing::IsEmpty());
}

TEST_F(Replay, WaitsForACableAndForTheQueueBehindIt) {
    const Frames frames = short_frames(20000);
    write_capture("in", frames);
    set_ports("pcap:in:+quiet=0,memory:x,memory:x");
    ok(b.start(1));
    FixedSteering& forward = steering(a, b, Exit::kWire);
    ok(a.start_steering(0, forward));
    eventually([&] { return forward.received > 0; });  // The cable has no far end yet.
    BoundedQueue& slow = start_with_queue(c, 2, 500);
    poll_until_all_arrive(c, slow, frames);
    EXPECT_EQ(drops_of(a) + drops_of(b) + drops_of(c), 0);
}

TEST_F(Replay, SaysWhatItWaitsForAndWhatWasLeft) {
    write_capture("in", short_frames(1000));
    write_capture("other", short_frames(5));
    set_ports("pcap:in:+quiet=0,pcap:other:+quiet=0");
    ok(a.attach_queue(0, queue(10)));
    ok(a.start_steering(0, steering(a, a, Exit::kQueues)));
    FixedSteering& rootless = steering(b, b, Exit::kQueues);
    rootless.has_root = false;
    ok(b.start_steering(1, rootless));
    std::vector<std::string> log;
    eventually([&] {
        std::ranges::copy(take_log(), std::back_inserter(log));
        return log.size() >= 2;
    });
    EXPECT_THAT(log, testing::UnorderedElementsAre(HasSubstr("port 0 waits for room in receive queue 0 of port 0"),
                                                   HasSubstr("port 1 waits for the port's root pipe")));
    a.stop_steering();
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("(port_stopped)"),
                                        HasSubstr("after 32 frames of 'in'; 968 more were never replayed"),
                                        HasSubstr("asked it to: 22 port_stopped")));
}

TEST_F(Replay, PollingIsNoSignBeforeTheRulesAreInPlace) {
    const Frames frames = short_frames(3);
    write_capture("in", frames);
    set_ports("pcap:in:+quiet=3600000");
    Nic::expect_steering(true);
    const BoundedQueue& unsteered = start_with_queue(a, 0);
    BoundedQueue& steered = queue();
    ok(a.attach_queue(0, steered));
    poll_for_a_while(a);

    FixedSteering& rules = steering(a, a, Exit::kQueues);
    rules.has_root = false;
    ok(a.start_steering(0, rules));
    poll_for_a_while(a);
    rules.is_waiting = true;
    rules.has_root = true;
    poll_for_a_while(a);
    EXPECT_EQ(unsteered.all().size() + rules.received, 0);
    rules.is_waiting = false;
    poll_until_all_arrive(a, steered, frames);
}

TEST_F(Replay, AnExplicitStartOverridesEverySign) {
    const Frames frames = short_frames(3);
    write_capture("in", frames);
    set_ports("pcap:in:out+quiet=0+start=go");
    FixedSteering& rules = steering(a, a, Exit::kWire);
    ok(a.start_steering(0, rules));
    poll_for_a_while(a);
    EXPECT_EQ(rules.received, 0);
    rules.has_root = false;
    folder.write("go", "");
    expect_frames("out", frames);
}

TEST_F(Replay, EndsWithItsSteeringAndBeginsAnewWithTheNext) {
    const Frames frames = short_frames(100);
    write_capture("in", frames);
    set_ports("pcap:in:+quiet=0");
    Nic::expect_steering(true);
    const BoundedQueue& unsteered = start_with_queue(a, 0);
    ok(a.attach_queue(0, queue(0)));
    FixedSteering& rules = steering(a, a, Exit::kQueues);
    ok(a.start_steering(0, rules));
    eventually([&] { return rules.received > 0; });
    a.stop_steering();
    EXPECT_THAT(take_log(), testing::Contains(HasSubstr("68 more were never replayed")));

    BoundedQueue& second = queue();
    a.detach_queue(0);
    ok(a.attach_queue(0, second));
    ok(a.start_steering(0, rules));
    poll_until_all_arrive(a, second, frames);
    EXPECT_THAT(unsteered.all(), testing::IsEmpty());
}

// Read in any coarser unit, the first gap would outlast the test. In any finer one, the second would not.
TEST_F(Replay, KeepsTheRecordedIntervalsInEachFormatsUnit) {
    const std::string frame(60, 'x');
    const auto block = [](uint32_t type, const std::string& body) {
        const auto length = static_cast<uint32_t>(body.size() + 12);
        return words({type, length}) + body + words({length});
    };
    std::string pcap = words({0xa1b23c4d, 0x40002, 0, 0, 65535, 1});
    std::string pcapng = block(0x0a0d0d0a, words({0x1a2b3c4d, 1, ~0U, ~0U})) + block(1, words({1, 0, 0x10009, 9, 0}));
    constexpr uint64_t kSecond = 1'000'000'000;
    for (const uint64_t time : {1000 * kSecond, 1000 * kSecond + kSecond / 10, 999 * kSecond, 1050 * kSecond}) {
        const auto word = [](uint64_t value) { return static_cast<uint32_t>(value); };
        pcap += words({word(time / kSecond), word(time % kSecond), 60, 60}) + frame;
        pcapng += block(6, words({0, word(time >> 32), word(time), 60, 60}) + frame);
    }
    set_ports("pcap:in:out+quiet=0+pace=Recorded");
    for (const std::string& capture : {pcap, pcapng}) {
        folder.write("in", capture);
        FixedSteering& rules = steering(a, a, Exit::kWire);
        ok(a.start_steering(0, rules));
        eventually([&] { return rules.received >= 3; });
        std::this_thread::sleep_for(100ms);
        a.stop_steering();
        EXPECT_THAT(take_log(), ElementsAre(HasSubstr("after 3 frames of 'in'; 1 more were never replayed")));
    }
}

}  // namespace
}  // namespace softdpu::test
