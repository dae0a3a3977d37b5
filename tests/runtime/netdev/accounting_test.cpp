// SPDX-License-Identifier: Apache-2.0
// Every frame leaves a port, or has a named drop.
#include <rapidcheck.h>

#include <regex>

#include "runtime/netdev/rig.hpp"

namespace softdpu::test {
namespace {

using Accounting = Ports;

/// Adds up what stopped ports have logged: their drops, and the frames that they never replayed.
size_t frames_reported(const std::vector<std::string>& log) {
    static const std::regex kCount("(?:asked it to:|,) ([0-9]+) [a-z_]+|; ([0-9]+) more were never");
    size_t sum = 0;
    for (const std::string& line : log) {
        for (std::sregex_iterator match(line.begin(), line.end(), kCount), end; match != end; ++match)
            sum += std::stoul(match->str(1) + match->str(2));
    }
    return sum;
}

TEST_F(Accounting, LiveFramesForAFullQueueAreMissedAndLoggedOnce) {
    const BoundedQueue& full = start_with_queue(a, 0, 10);
    a.receive(frames_of(short_frames(100)));
    a.receive(frames_of({"short", std::string(netdev::kMaxFrame + 1, 'x')}));
    EXPECT_EQ(full.all(), short_frames(10));
    EXPECT_EQ(full.missed, 90);
    a.stop();
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("(queue_full)"), HasSubstr("(bad_size)"),
                                        HasSubstr("asked it to: 2 bad_size, 90 queue_full")));
}

TEST_F(Accounting, ACableCarriesBothWaysOnceItHasBothEnds) {
    set_ports("memory:x,memory:x");
    BoundedQueue& near = start_with_queue(a, 0);
    a.transmit(frames_of(short_frames(5)));
    EXPECT_EQ(a.drops[Drop::kWireRefused], 5);
    BoundedQueue& far = start_with_queue(b, 1);
    const Frames frames = numbered_frames(200);
    a.transmit(frames_of(frames));
    b.transmit(frames_of(short_frames(3)));
    eventually([&] { return far.consume() == frames.size() && near.consume() == 3; });
    EXPECT_EQ(far.all(), frames);
    b.stop();
    a.transmit(frames_of(short_frames(1)));
    EXPECT_EQ(a.drops[Drop::kWireRefused], 6);
}

// A replay and a live sender share a cable to a port with short or missing queues, and all stop at any moment.
TEST_F(Accounting, FramesInEqualFramesOutPlusNamedDrops) {
    set_ports("pcap:in:+quiet=0,memory:x,memory:x");
    EXPECT_TRUE(rc::check([&] {
        const auto draw = [](size_t least, size_t most) {
            return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
        };
        Frames file(draw(0, 300));
        for (std::string& frame : file) frame.assign(draw(14, 80), 'f');
        Frames live(draw(0, 1) == 0 ? draw(0, 40) : draw(0, 6000), std::string(draw(14, 1500), 'l'));
        live.resize(live.size() + draw(0, 2), "short");
        const size_t turns = draw(0, 30);
        std::vector<BoundedQueue*> queues;
        for (uint16_t number = 0, count = static_cast<uint16_t>(draw(2, 3)); number < count; ++number)
            queues.push_back(&queue(draw(0, 50)));
        std::vector<std::function<void()>> stops = {[&] { a.stop_steering(); }, [&] { c.stop_steering(); }};
        if (draw(0, 1) == 0) std::swap(stops[0], stops[1]);

        write_capture("in", file);
        for (size_t number = 0; number < queues.size(); ++number)
            ok(c.attach_queue(static_cast<uint16_t>(number), *queues[number]));
        ok(b.start(1));
        ok(c.start_steering(2, steering(c, c, Exit::kQueues, 3)));
        ok(a.start_steering(0, steering(a, b, Exit::kWire)));
        std::thread sender([&] { b.transmit(frames_of(live)); });
        for (size_t turn = 0; turn < turns; ++turn, std::this_thread::sleep_for(100us))
            queues[turn % queues.size()]->consume();
        for (const auto& stop : stops) stop();
        sender.join();
        b.stop();
        reset();

        size_t out = 0;
        for (BoundedQueue* each : queues) out += each->consume();
        RC_ASSERT(out + frames_reported(take_log()) == file.size() + live.size());
    }));
}

}  // namespace
}  // namespace softdpu::test
