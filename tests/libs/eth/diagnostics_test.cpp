// SPDX-License-Identifier: Apache-2.0
// Checks, faults, seeds and traces. They are read as a process starts, so each case runs this program again.
#include "libs/eth/queues.hpp"

namespace softdpu::test::ethernet {
namespace {

using testing::ExitedWithCode;

class EthDiagnostics : public testing::Test {
protected:
    EthDiagnostics() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

    /// Runs `body` with a running send queue and a port that forwards to queue 0, and exits.
    [[noreturn]] static void run(const std::function<void(Bench&, FlowPort&, Sender&)>& body) {
        {
            Bench bench;
            FlowPort port(bench);
            port.forward_to();
            port.record_wire();
            Sender sender(bench);
            sender.start();
            body(bench, port, sender);
        }
        std::exit(HasFailure() ? 1 : 0);
    }
};

void forward_in_each_mode(Bench& bench, FlowPort& port, Sender& sender) {
    const Frames frames = numbered_frames(10);
    for (const Mode mode : {Mode::kRegular, Mode::kManaged, Mode::kBatched}) {
        Receiver receiver(bench, mode, 10);
        receiver.holds = mode != Mode::kRegular;
        receiver.start();
        port.receive(frames);
        bench.progress_until([&] { return receiver.arrivals.size() == frames.size(); });
        EXPECT_EQ(receiver.frames(), frames);
        if (!receiver.holds) continue;
        ok(sender.send(sender.batch(receiver.held)));
        EXPECT_EQ(std::exchange(port.wire, {}), frames);
    }
}

TEST_F(EthDiagnostics, FindNothingInACorrectProgramAndCountItsPackets) {
    const ScopedVariable check("SOFTDPU_CHECK", "abort");
    const ScopedVariable seed("SOFTDPU_SEED", "3");
    const ScopedVariable threads("SOFTDPU_THREADS", "2");
    const ScopedVariable stats("SOFTDPU_STATS", "on");
    EXPECT_EXIT(run(forward_in_each_mode), ExitedWithCode(0),
                "eth.batch_send +2 .*eth.managed_recv +20 .*eth.recv +20 ");
}

TEST_F(EthDiagnostics, TraceTasksAndEvents) {
    const ScopedVariable trace("SOFTDPU_TRACE", "/dev/stderr");
    EXPECT_EXIT(run(forward_in_each_mode), ExitedWithCode(0), "eth.recv.*eth.managed_recv callback.*eth.batch_send");
}

void change_a_batch_in_flight(Bench& bench, FlowPort&, Sender& sender) {
    doca_buf* second = bench.source(numbered(1));
    ok(doca_task_batch_submit(sender.batch({bench.source(numbered(0)), second})));
    ++*static_cast<uint8_t*>(get(doca_buf_get_data, second));
    settle(bench);
}

void return_a_packet_that_is_being_sent(Bench& bench, FlowPort& port, Sender& sender) {
    Receiver receiver(bench, Mode::kBatched);
    receiver.holds = true;
    receiver.start();
    port.receive(numbered_frames(2));
    settle(bench);
    ok(doca_task_batch_submit(sender.batch(receiver.held)));
    receiver.release_held();
}

TEST_F(EthDiagnostics, FindMisuseOfABatchsBuffers) {
    const ScopedVariable check("SOFTDPU_CHECK", "abort");
    EXPECT_DEATH(run(change_a_batch_in_flight), "source of the eth.batch_send task changed");
    EXPECT_DEATH(run(return_a_packet_that_is_being_sent), "released while the eth.batch_send task");
}

void expect_injected_errors(Bench& bench, FlowPort& port, Sender& sender) {
    doca_buf* buf = bench.source(numbered(0));
    sender.send(sender.batch({buf, buf}));
    EXPECT_THAT(sender.results, testing::ElementsAre(DOCA_ERROR_DRIVER, DOCA_ERROR_DRIVER));
    EXPECT_TRUE(port.wire.empty());
    for (const Mode mode : {Mode::kManaged, Mode::kBatched}) {
        Receiver receiver(bench, mode);
        receiver.start();
        port.receive({numbered(0)});
        settle(bench);
        EXPECT_THAT(receiver.errors, testing::ElementsAre(DOCA_ERROR_TIME_OUT));
        EXPECT_EQ(state_of(receiver.context), DOCA_CTX_STATE_IDLE);
    }
}

void expect_a_lost_device(Bench& bench, FlowPort&, Sender& sender) {
    Receiver receiver(bench, Mode::kBatched);
    receiver.start();
    EXPECT_EQ(sender.send(sender.task(bench.source(numbered(0)))), DOCA_ERROR_DEVICE_FATAL_ERROR);
    settle(bench);
    EXPECT_THAT(receiver.errors, testing::ElementsAre(DOCA_ERROR_DEVICE_FATAL_ERROR));
}

TEST_F(EthDiagnostics, InjectErrors) {
    const ScopedVariable fault("SOFTDPU_FAULT", "eth.batch_send:error=driver,eth.managed_recv:error=time_out");
    EXPECT_EXIT(run(expect_injected_errors), ExitedWithCode(0), "");
}

TEST_F(EthDiagnostics, LoseTheDevice) {
    const ScopedVariable fault("SOFTDPU_FAULT", "device:lost");
    EXPECT_EXIT(run(expect_a_lost_device), ExitedWithCode(0), "");
}

}  // namespace
}  // namespace softdpu::test::ethernet
