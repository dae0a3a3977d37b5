// SPDX-License-Identifier: Apache-2.0
// Which item of SOFTDPU_PORTS a port gets, whoever starts it first, and what a failure, a fork and an exit leave.
#include <doca_log.h>
#include <sched.h>

#include "runtime/device/node.hpp"
#include "runtime/netdev/rig.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

class PortLife : public Ports {
protected:
    PortLife() { set_ports("pcap::0,pcap::1,pcap::2"); }

    /// The file that gets what the port sends.
    std::string output_of(Nic& nic) {
        const std::string mark = short_frames(++marks_).back();
        nic.transmit(frames_of({mark}));
        for (const char* name : {"0", "1", "2"}) {
            if (std::filesystem::exists(name) && std::ranges::count(frames_in(name), mark) == 1) return name;
        }
        return "none";
    }
    Nic& representor_of_c() { return Nic::of(c.function.node().representors().front()); }
    Status steer(Nic& nic, uint16_t id) { return nic.start_steering(id, steering(nic, nic, Exit::kWire)); }

private:
    size_t marks_ = 0;
};

TEST_F(PortLife, AUserWithoutAFreeIdGetsTheFirstFreeItem) {
    ok(steer(a, 1));
    ok(b.start(1));
    ok(c.start(std::nullopt));
    EXPECT_EQ(output_of(a) + output_of(b) + output_of(c), "102");
}

TEST_F(PortLife, TheSteeringsIdDecides) {
    ok(a.start(0));
    ok(b.start(1));
    ok(steer(a, 1));
    EXPECT_EQ(output_of(a) + output_of(b), "10");
    ok(steer(c, 0));
    EXPECT_EQ(output_of(a) + output_of(b) + output_of(c), "120");
    refused(steer(b, 0), DOCA_ERROR_ALREADY_EXIST, {"port 0 is started already"});
    refused(steer(a, 2), DOCA_ERROR_ALREADY_EXIST, {"has a port already"});
    ok(steer(b, 3));
    EXPECT_EQ(output_of(b), "none");
}

TEST_F(PortLife, FramesFollowAnItemToItsNewPort) {
    set_ports("memory:x,none,memory:x");
    const BoundedQueue& former = start_with_queue(a, 0);
    ok(b.start(1));
    ok(c.start(2));
    BoundedQueue& latter = queue();
    ok(b.attach_queue(0, latter));
    ok(b.start_steering(0, steering(b, b, Exit::kQueues)));
    c.transmit(frames_of(short_frames(3)));
    eventually([&] { return latter.consume() == 3; });
    EXPECT_THAT(former.all(), testing::IsEmpty());
}

TEST_F(PortLife, TheLastUserClosesTheNetdevs) {
    ok(a.start(0));
    ok(steer(a, 0));
    a.stop();
    EXPECT_EQ(output_of(a), "0");
    ok(a.start(2));
    a.stop_steering();
    EXPECT_EQ(output_of(a), "0");
    a.stop();
    EXPECT_EQ(output_of(a), "none");
}

TEST_F(PortLife, AFailedStartChangesNothing) {
    set_ports("pcap::0,pcap:absent:1");
    ok(a.start(0));
    refused(steer(a, 1), DOCA_ERROR_NOT_FOUND, {"'absent'"});
    refused(steer(b, 0), DOCA_ERROR_NOT_FOUND, {"'absent'"});  // The displaced port would get item 1.
    refused(b.start(1), DOCA_ERROR_NOT_FOUND, {"'absent'"});
    set_ports("wrong");
    refused(steer(a, 0), DOCA_ERROR_INVALID_VALUE, {"'wrong'"});
    EXPECT_EQ(output_of(a) + output_of(b), "0none");
    set_ports("pcap::2");
    ok(steer(a, 0));
    EXPECT_EQ(output_of(a), "2");
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's name. The child starts a thread.
extern "C" const char* __tsan_default_options() { return "die_after_fork=0"; }

TEST_F(PortLife, AChildFindsThePortStoppedAndMayStartItsOwn) {
    set_ports("memory:x,memory:x");
    ok(a.start(0));
    BoundedQueue& parents = start_with_queue(b, 1);
    Peer([&](Peer&) {
        a.stop();
        a.transmit(frames_of(short_frames(1)));
        EXPECT_EQ(a.drops[Drop::kNoWire], 1);
        set_ports("pcap::child");
        ok(b.start(0));
        b.transmit(frames_of(short_frames(2)));
        b.stop();
    }).join();
    EXPECT_EQ(frames_in("child"), short_frames(2));
    a.transmit(frames_of(short_frames(3)));
    eventually([&] { return parents.consume() >= 3; });
    EXPECT_EQ(parents.all(), short_frames(3));
}

TEST_F(PortLife, AChildKeepsNoWireHeld) {
    ok(a.start(0));
    Peer child([](Peer& parent) {
        parent.say();
        parent.hear();
    });
    child.hear();
    a.stop();
    ok(b.start(0));
    child.say();
    child.join();
}

TEST_F(PortLife, AnUnconnectedPortGetsItsFramesLater) {
    using enum netdev::OperationState;
    Nic& representor = representor_of_c();
    for (const char* setting : {"memory:x,memory:x", ""}) {
        set_ports(setting);
        BoundedQueue& arrived = queue();
        ok(c.attach_queue(0, arrived));
        ok(representor.start(0));
        ok(c.start_steering(1, steering(c, c, Exit::kQueues), kUnconnected));
        for (size_t round = 1; round <= 20; ++round) {
            representor.transmit(frames_of(short_frames(3)));
            EXPECT_EQ(arrived.consume(), 3 * (round - 1));
            ok(c.set_operation_state(kStandby));
            eventually([&] { return arrived.consume() == 3 * round; });
            ok(c.set_operation_state(kUnconnected));
        }
        representor.transmit(frames_of(short_frames(2)));
        const uint64_t before = c.drops.total(Drop::kPortStopped);
        reset();
        EXPECT_EQ(c.drops.total(Drop::kPortStopped) - before, 2U);
        representor.stop();
    }
}

TEST_F(PortLife, APortWithOnlyQueuesLeavesTheFramesToOneWithRules) {
    set_ports("");
    Nic::allow_steering();
    Nic& representor = representor_of_c();
    Peer newcomer([&](Peer& test) {
        test.hear();
        BoundedQueue& own = start_with_queue(c, 0);
        test.say();
        eventually([&] { return own.consume() >= 2; });
        EXPECT_EQ(own.all(), short_frames(2));
    });
    BoundedQueue& steered = queue();
    ok(c.attach_queue(0, steered));
    ok(c.start_steering(0, steering(c, c, Exit::kQueues), netdev::OperationState::kStandby));
    ok(representor.start(1));
    newcomer.say();
    newcomer.hear();
    representor.transmit(frames_of(short_frames(5)));
    eventually([&] { return steered.consume() == 5; });
    c.stop_steering();
    representor.transmit(frames_of(short_frames(2)));
    newcomer.join();
    representor.stop();
}

TEST_F(PortLife, AnExitSumsUpAPortThatWasNeverStopped) {
    write_capture("in", short_frames(100));
    set_ports("pcap:in:+quiet=0");
    Peer([&](Peer&) {
        doca_log_backend* backend = nullptr;
        ok(doca_log_backend_create_with_file_sdk(std::fopen("log", "w"), &backend));
        ok(a.attach_queue(0, queue(2)));
        FixedSteering& rules = steering(a, a, Exit::kQueues);
        ok(a.start_steering(0, rules));
        a.transmit(frames_of(short_frames(5)));
        eventually([&] { return rules.received > 0; });
        std::exit(0);
    }).join();
    EXPECT_THAT((std::ostringstream() << std::ifstream("log").rdbuf()).str(),
                testing::AllOf(HasSubstr("68 more were never replayed"), HasSubstr("5 no_wire, 32 port_stopped")));
}

TEST_F(PortLife, AReaderIsNotPinnedWithTheThreadThatStartedIt) {
    struct Observer final : netdev::RxQueue {
        size_t deliver(std::span<const Frame> frames) override {
            cpu_set_t set;
            ::sched_getaffinity(0, sizeof(set), &set);
            cpus = CPU_COUNT(&set);
            return frames.size();
        }
        std::atomic<int> cpus{0};
    };
    static Observer observer;
    cpu_set_t all;
    ASSERT_EQ(::sched_getaffinity(0, sizeof(all), &all), 0);
    set_ports("memory:x,memory:x");
    b.set_default_queue(&observer);
    std::thread([&] {
        cpu_set_t one{};
        CPU_SET(::sched_getcpu(), &one);
        ASSERT_EQ(::sched_setaffinity(0, sizeof(one), &one), 0);
        ok(a.start(0));
        ok(b.start(1));
    }).join();
    a.transmit(frames_of(short_frames(1)));
    eventually([] { return observer.cpus != 0; });
    EXPECT_EQ(observer.cpus, CPU_COUNT(&all));
}

}  // namespace
}  // namespace softdpu::test
