// SPDX-License-Identifier: Apache-2.0
// SOFTDPU_PORTS with capture files, and its bad values.
#include <fcntl.h>
#include <pthread.h>
#include <softdpu/flow.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <random>

#include "runtime/netdev/captures.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

class FlowWire : public testing::Test {
protected:
    FlowWire() {
        std::filesystem::current_path(folder.path());
        init();
    }
    static void init() {
        doca_flow_cfg* cfg = nullptr;
        ok(doca_flow_cfg_create(&cfg));
        ok(doca_flow_cfg_set_mode_args(cfg, "vnf"));
        ok(doca_flow_cfg_set_pipe_queues(cfg, 1));
        ok(doca_flow_init(cfg));
        ok(doca_flow_cfg_destroy(cfg));
    }
    ~FlowWire() override {
        doca_flow_destroy();
        std::filesystem::current_path(home);
    }

    doca_error_t start(const std::string& setting, uint16_t id = 0) {
        const ScopedVariable variable("SOFTDPU_PORTS", setting);
        doca_flow_port_cfg* cfg = nullptr;
        ok(doca_flow_port_cfg_create(&cfg));
        ok(doca_flow_port_cfg_set_port_id(cfg, id));
        ok(doca_flow_port_cfg_set_dev(cfg, bench.device));
        const doca_error_t status = doca_flow_port_start(cfg, &port);
        ok(doca_flow_port_cfg_destroy(cfg));
        return status;
    }

    /// Sends every frame back out of port 0.
    void reflect() {
        doca_flow_pipe_cfg* cfg = nullptr;
        doca_flow_pipe* pipe = nullptr;
        const doca_flow_match all{};
        doca_flow_fwd back{};
        back.type = DOCA_FLOW_FWD_PORT;
        ok(doca_flow_pipe_cfg_create(&cfg, port));
        ok(doca_flow_pipe_cfg_set_name(cfg, "reflect"));
        ok(doca_flow_pipe_cfg_set_is_root(cfg, true));
        ok(doca_flow_pipe_cfg_set_match(cfg, &all, nullptr));
        ok(doca_flow_pipe_create(cfg, &back, &back, &pipe));  // With this miss, one step makes all the rules.
        ok(doca_flow_pipe_cfg_destroy(cfg));
    }

    softdpu_flow_port_counters counters() const { return get(softdpu_flow_port_get_counters, port); }

    static void feed(const char* fifo, const std::string& bytes) {
        const int fd = ::open(fifo, O_WRONLY | O_NONBLOCK);
        EXPECT_EQ(::write(fd, bytes.data(), bytes.size()), bytes.size());
        ::close(fd);
    }

    const std::filesystem::path home = std::filesystem::current_path();
    ScratchFolder folder;
    Bench bench;
    doca_flow_port* port = nullptr;
};

TEST_F(FlowWire, ReplaysAFileOnlyOnceThereAreRules) {
    const Frames frames = numbered_frames(100);
    folder.write("a+b", file_header() + records(frames));
    ok(start("PCAP:a+b:Out+quiet=0"));
    std::this_thread::sleep_for(200ms);
    EXPECT_EQ(counters().received, 0);
    reflect();
    expect_frames("Out", frames);
}

TEST_F(FlowWire, WaitsForTheRulesToRestAndStopsMeanwhile) {
    folder.write("in", file_header() + records(numbered_frames(1)));
    ok(start("pcap:in:+quiet=3600000"));
    reflect();
    std::this_thread::sleep_for(200ms);
    EXPECT_EQ(counters().received, 0);
    ok(doca_flow_port_stop(port));
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("was waiting for 3600000 ms without a change"),
                                                 testing::HasSubstr("1 more were never replayed")));
}

TEST_F(FlowWire, CountsFramesOfABadSizeAndKeepsWhatComesBeforeDamage) {
    const std::string jumbo(SOFTDPU_FLOW_MAX_FRAME, 'j');
    folder.write("in", file_header() + records({"", "short", jumbo + 'j', std::string(60000, 'x'), jumbo}) + "cut");
    ok(start("pcap:in:out+quiet=0"));
    reflect();
    expect_frames("out", {jumbo});
    eventually([&] { return counters().bad_size == 4; });
    ok(doca_flow_port_stop(port));
    EXPECT_THAT(take_log(), testing::IsSupersetOf({testing::HasSubstr("'in' is damaged after 5 frames"),
                                                   testing::HasSubstr("port 0 drops frames that have under 14"),
                                                   testing::HasSubstr("asked it to: 1 damaged_capture, 4 bad_size")}));
}

TEST_F(FlowWire, APortThatStartsAgainAddsToItsOutput) {
    folder.write("out", "what an earlier run left");
    Frames all;
    for (const size_t count : {2, 3}) {
        const Frames frames = numbered_frames(count);
        all.insert(all.end(), frames.begin(), frames.end());
        folder.write("in", file_header() + records(frames));
        ok(start("pcap:in:out+quiet=0"));
        reflect();
        expect_frames("out", all);
        ok(doca_flow_port_stop(port));
    }
}

TEST_F(FlowWire, ADamagedCaptureNeverGivesMoreThanAMessage) {
    const auto block = [](uint32_t type, const std::string& body) {
        const auto length = static_cast<uint32_t>(body.size() + 12);
        return words({type, length}) + body + words({length});
    };
    const std::string packet(48, 'E');
    const std::string whole = block(0x0a0d0d0a, words({0x1a2b3c4d, 1, ~0U, ~0U})) + block(1, words({276, 0})) +
                              block(1, words({113, 40})) + block(6, words({1, 0, 0, 48, 60}) + packet) +
                              block(3, words({48}) + packet) + file_header(101) + records({packet});
    ASSERT_EQ(::mkfifo("in", 0600), 0);
    std::mt19937 random(5);
    for (int turn = 0; turn < 150; ++turn) {
        std::string bytes = whole;
        for (int flips = 0; flips < turn % 4; ++flips)
            bytes[random() % (bytes.size() / 4) * 4] = static_cast<char>(random());
        ok(start("pcap:in:"));
        feed("in", bytes);
        if (bytes == whole) eventually([&] { return counters().received == 3; });
        std::this_thread::sleep_for(1ms);
        ok(doca_flow_port_stop(port));
        EXPECT_THAT(take_log(),
                    testing::Each(testing::AnyOf(testing::HasSubstr("'in'"), testing::HasSubstr("port 0 "))));
    }
}

TEST_F(FlowWire, ReadsAFifoAsItsWritersComeAndGo) {
    ASSERT_EQ(::mkfifo("in", 0600), 0);
    ok(start("pcap:in:out"));
    reflect();
    const Frames few = numbered_frames(3);
    const Frames many = numbered_frames(150);
    feed("in", file_header() + records(few));
    expect_frames("out", few);
    feed("in", records(few).substr(0, 20));
    feed("in", records(few).substr(20) + file_header() + file_header() + records(many) + file_header() + records(few));
    Frames all;
    for (const Frames& part : {few, few, many, few}) all.insert(all.end(), part.begin(), part.end());
    expect_frames("out", all);
    feed("in", records(few).substr(0, 20));
    ok(doca_flow_port_stop(port));
    EXPECT_THAT(take_log(), testing::IsEmpty());
}

TEST_F(FlowWire, StopsWhileAFifoHasNoWriter) {
    ASSERT_EQ(::mkfifo("in", 0600), 0);
    ok(start("pcap:in:"));
    ok(doca_flow_port_stop(port));
    EXPECT_THAT(take_log(), testing::IsEmpty());
}

TEST_F(FlowWire, MissesReachTheKernelWhoseFramesLeaveByTheWire) {
    ASSERT_EQ(::mkfifo("wire-in", 0600) | ::mkfifo("kernel-in", 0600), 0);
    ok(start("none,,pcap:wire-in:wire-out+kernel=pcap:kernel-in:kernel-out", 2));
    feed("wire-in", file_header() + records(numbered_frames(2)));
    feed("kernel-in", file_header() + records(numbered_frames(3)));
    expect_frames("kernel-out", numbered_frames(2));
    expect_frames("wire-out", numbered_frames(3));
}

TEST_F(FlowWire, APortBeyondTheListHasNoWire) {
    ok(start("pcap::out", 1));
    const Bytes frame(60, 'x');
    const softdpu_flow_packet packet{frame.data(), 60, 0, 0, 0};
    ok(softdpu_flow_port_transmit(port, &packet, 1));
    EXPECT_EQ(counters().lost[SOFTDPU_FLOW_EXIT_WIRE], 1);
    EXPECT_FALSE(std::filesystem::exists("out"));
}

TEST_F(FlowWire, ABadSettingFailsTheStartAndNamesTheCause) {
    folder.write("good", file_header());
    folder.write("text", "This is long enough for a file header.");
    folder.write("ppp", file_header(9));
    std::filesystem::create_symlink("good", "link");
    ASSERT_EQ(::mkfifo("fifo", 0600), 0);
    const std::pair<const char*, const char*> invalid[] = {
        {"none,cable", "'cable'; use one of none, tap"},
        {"none,if", "1 to 15 bytes"},
        {"none,tap:sixteen-bytes-xx", "1 to 15 bytes"},
        {"none,tap:a%d", "1 to 15 bytes"},
        {"none,tap,tap:sdpu1", "'sdpu1'; name an interface only once"},
        {"pcap:good", "pcap:IN:OUT"},
        {"none+kernel=x", "'x'"},
        {"none+quiet=soon", "milliseconds"},
        {"none+start=", "name the file"},
        {"none+pace=slow", "full or recorded"},
        {"none+mtu=100", "576 to 9190"},
        {"memory", "memory:NAME"},
        {"memory:a,memory:b", "'memory:a'; a cable has two ends"},
        {"memory:a,memory:a,memory:a", "two ends"},
        {"pcap::link,pcap:good:", "both read and written"},
        {"pcap::new,pcap::./new", "of its own"},
        {"pcap:text:", "'text' is not a capture file"},
        {"pcap:ppp:", "needs Ethernet"},
        {"pcap:.:", "neither a file nor a FIFO"},
        {"pcap::fifo", "is a FIFO"},
    };
    for (const auto& [setting, cause] : invalid) {
        SCOPED_TRACE(setting);
        refused(start(setting), DOCA_ERROR_INVALID_VALUE, {cause});
    }
    refused(start("pcap:absent:good+kernel=pcap::kernel"), DOCA_ERROR_NOT_FOUND, {"read", "'absent'"});
    refused(start("pcap::absent/out"), DOCA_ERROR_NOT_FOUND, {"write", "'absent/out'"});
    refused(start("pcap::text+kernel=pcap:absent:"), DOCA_ERROR_NOT_FOUND, {"'absent'"});
    refused(start("pcap::new+kernel=pcap:absent:"), DOCA_ERROR_NOT_FOUND, {"'absent'"});
    EXPECT_EQ(std::filesystem::file_size("text"), 38);
    EXPECT_FALSE(std::filesystem::exists("new") || std::filesystem::exists("kernel"));
    ok(start("pcap:good:"));
}

TEST_F(FlowWire, AChildLeavesItsParentsFilesAndThreadsAlone) {
    ASSERT_EQ(::mkfifo("in", 0600), 0);
    ok(start("pcap:in:out"));
    reflect();
    const Frames frames = numbered_frames(2);
    feed("in", file_header() + records({frames[0]}));
    expect_frames("out", {frames[0]});
    Peer child([&](Peer& parent) {
        const softdpu_flow_packet packet{reinterpret_cast<const uint8_t*>(frames[0].data()), 14, 0, 0, 0};
        EXPECT_EQ(softdpu_flow_port_transmit(port, &packet, 1), DOCA_ERROR_BAD_STATE);
        ok(doca_flow_port_stop(port));
        doca_flow_destroy();
        std::fflush(nullptr);
        parent.say();
        parent.hear();
    });
    child.hear();
    feed("in", records({frames[1]}));
    expect_frames("out", frames);
    ok(doca_flow_port_stop(port));
    EXPECT_EQ(::open("in", O_WRONLY | O_NONBLOCK), -1) << "the child still reads the FIFO";
    child.say();
    child.join();
}

TEST_F(FlowWire, AProgramEndsWellWhileItsWireIsBusy) {
    doca_flow_destroy();
    folder.write("in", file_header() + records(Frames(100000, std::string(14, 'x'))));
    ASSERT_EQ(::mkfifo("idle", 0600), 0);
    Peer([&](Peer&) {
        init();
        ok(start("pcap:in:+quiet=0"));
        reflect();
        static std::atomic<bool> freed{false};
        const auto sink = [](void*, const softdpu_flow_packet*, size_t count) {
            ::usleep(1000);
            if (freed) std::_Exit(3);
            return count;
        };
        ok(softdpu_flow_port_set_sink(port, SOFTDPU_FLOW_EXIT_WIRE, sink, nullptr));
        eventually([&] { return counters().received > 0; });
        std::atexit([] { freed = true, ::usleep(5000); });
        std::exit(0);
    }).join();
    // The wire's thread sleeps inside a stream, which flushing and exit must not wait for.
    Peer([&](Peer&) {
        init();
        ok(start("pcap:idle:out"));
        ::usleep(20000);
        std::fflush(nullptr);
        std::exit(0);
    }).join();
}

/// A child that another thread forks has lost the test's main thread, and all that only its stack refers to.
bool has_lost_the_tests_stack = false;
// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizers' names.
extern "C" int __lsan_is_turned_off() { return has_lost_the_tests_stack ? 1 : 0; }
extern "C" const char* __tsan_default_options() { return "die_after_fork=0"; }
// NOLINTEND(bugprone-reserved-identifier)

TEST_F(FlowWire, TheMainThreadMayEndFirst) {
    doca_flow_destroy();
    ASSERT_EQ(::mkfifo("in", 0600), 0);
    const auto program = [&](Peer& parent) {
        has_lost_the_tests_stack = true;
        init();
        ok(start("pcap:in:out"));
        reflect();
        parent.say();
        std::thread([] { eventually([] { return !frames_in("out").empty(); }); }).detach();
        ::pthread_exit(nullptr);
    };
    // The thread that forks is the child's main one. It must not unwind through the test framework.
    std::thread([&] {
        Peer child(program);
        child.hear();
        feed("in", file_header() + records(numbered_frames(1)));
        child.join();
    }).join();
    EXPECT_EQ(frames_in("out"), numbered_frames(1));
}

}  // namespace
}  // namespace softdpu::test
