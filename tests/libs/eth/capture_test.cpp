// SPDX-License-Identifier: Apache-2.0
// Queues on ports whose wires are capture files.
#include <fstream>

#include "libs/eth/queues.hpp"
#include "support/peer.hpp"

namespace softdpu::test::ethernet {
namespace {

std::string capture_of(const Frames& frames) {
    std::string file;
    const auto add = [&](std::initializer_list<uint32_t> words) {
        file.append(reinterpret_cast<const char*>(words.begin()), 4 * words.size());
    };
    add({0xa1b2c3d4, 0x00040002, 0, 0, 65535, 1});
    for (const Bytes& frame : frames) {
        add({0, 0, static_cast<uint32_t>(frame.size()), static_cast<uint32_t>(frame.size())});
        file.append(frame.begin(), frame.end());
    }
    return file;
}

Frames read_capture(const std::filesystem::path& path) {
    std::ifstream file(path, std::ios::binary);
    file.ignore(24);
    Frames frames;
    for (uint32_t record[4]; file.read(reinterpret_cast<char*>(record), sizeof(record));)
        file.read(reinterpret_cast<char*>(frames.emplace_back(record[2]).data()), record[2]);
    return frames;
}

class EthCapture : public testing::TestWithParam<Mode> {
protected:
    const Frames frames = numbered_frames(1000);
    ScratchFolder folder;
    ScopedVariable ports{"SOFTDPU_PORTS", "pcap:" + folder.write("in.pcap", capture_of(frames)) + ":+quiet=1"};
};
SOFTDPU_IN_EACH_MODE(EthCapture);

TEST_P(EthCapture, ASmallQueueThatSleepsGetsAWholeFile) {
    Bench bench;
    Receiver receiver(bench, GetParam(), 40);
    receiver.start();
    const FlowPort port(bench);
    port.forward_to();
    const int handle = get(doca_pe_get_notification_handle, bench.engine);
    while (receiver.arrivals.size() < frames.size()) {
        ok(doca_pe_request_notification(bench.engine));
        ASSERT_TRUE(readable(handle, 20000)) << receiver.arrivals.size();
        ok(doca_pe_clear_notification(bench.engine, handle));
        settle(bench);
    }
    EXPECT_EQ(receiver.frames(), frames);
}

TEST_P(EthCapture, AProgramMayExitInTheMiddleOfAFile) {
    Peer program([&](Peer&) {
        auto* bench = new Bench;
        auto* receiver = new Receiver(*bench, GetParam(), 40);
        static const void* volatile reachable[2];
        reachable[0] = bench;
        reachable[1] = receiver;
        receiver->start();
        FlowPort(*bench).forward_to();
        bench->progress_until([&] { return receiver->arrivals.size() >= 100; });
        std::exit(reachable[0] != nullptr ? 0 : 1);
    });
    program.join();
}

TEST(EthCaptureOut, AQueueSendsWithoutFlow) {
    const ScratchFolder folder;
    const ScopedVariable ports("SOFTDPU_PORTS", "pcap::" + (folder.path() / "out.pcap").string());
    Bench bench;
    Sender sender(bench);
    sender.start();
    ok(sender.send(sender.batch({bench.source(numbered(0)), bench.source(numbered(1))})));
    ok(doca_ctx_stop(sender.context));
    EXPECT_THAT(read_capture(folder.path() / "out.pcap"), testing::ElementsAre(numbered(0), numbered(1)));
}

TEST(EthCaptureOut, AQueueThatStartsEarlyTakesNoOtherPortsWire) {
    const ScratchFolder folder;
    const ScopedVariable ports("SOFTDPU_PORTS", "pcap::" + (folder.path() / "0.pcap").string() +
                                                    ",pcap::" + (folder.path() / "1.pcap").string());
    {
        Bench second("03:00.1");
        Sender sender(second);
        sender.start();
        Bench first;
        const FlowPort port(first);
        ok(sender.send(sender.task(second.source(numbered(1)))));
    }
    EXPECT_EQ(read_capture(folder.path() / "0.pcap"), Frames{});
    EXPECT_EQ(read_capture(folder.path() / "1.pcap"), Frames{numbered(1)});
}

}  // namespace
}  // namespace softdpu::test::ethernet
