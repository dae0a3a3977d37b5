// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/subprocess.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "runtime/base/error.hpp"
#include "runtime/base/process.hpp"

namespace softdpu {
namespace {

using namespace std::chrono_literals;

std::string output_of(const SpawnOptions& options) {
    const CapturedOutput captured = capture_output(options, RunClock::now() + 30s);
    EXPECT_TRUE(captured.succeeded);
    return captured.output;
}

/// What arrives next; empty at the end of the pipe.
std::string next_bytes(const PipeEnds& pipe) {
    pollfd interest{pipe.read_end.get(), POLLIN, 0};
    if (::poll(&interest, 1, 30'000) != 1) return "timed out";
    char bytes[64];
    return {bytes, static_cast<size_t>(std::max<ssize_t>(0, ::read(interest.fd, bytes, sizeof(bytes))))};
}

TEST(Subprocess, SaysWhyAProgramCannotRun) {
    for (const auto& [program, status] :
         {std::pair{"/absent", DOCA_ERROR_NOT_FOUND}, std::pair{"/dev/null", DOCA_ERROR_NOT_PERMITTED}}) {
        try {
            spawn({.command = {program}});
            ADD_FAILURE() << program;
        } catch (const Error& error) {
            EXPECT_EQ(error.status(), status);
            EXPECT_THAT(error.what(), testing::StartsWith(fmt::format("cannot run '{}': ", program)));
        }
    }
    EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
}

TEST(Subprocess, PassesTheEnvironmentAndRunsNoForkHandler) {
    static bool forked = false;
    ::pthread_atfork([] { forked = true; }, nullptr, nullptr);
    EXPECT_EQ(output_of({.command = {"env"}, .environment = {{"A", "b=c"}}}), "A=b=c\n");
    EXPECT_FALSE(forked);
}

TEST(Subprocess, SwapsDescriptorsAndClosesTheRest) {
    const PipeEnds first = make_pipe();
    const PipeEnds second = make_pipe();
    const FileDescriptor leaked(::fcntl(first.read_end.get(), F_DUPFD, 50));
    const int one = first.write_end.get();
    const int two = second.write_end.get();
    const std::string script = fmt::format("printf 1 >&{}; printf 2 >&{}; ! test -e /dev/fd/{} -o -e /dev/fd/{}", one,
                                           two, leaked.get(), first.read_end.get());
    output_of(
        {.command = {"bash", "-c", script}, .descriptors = {{one, two}, {two, one}}, .close_other_descriptors = true});
    EXPECT_EQ(next_bytes(first), "2");
    EXPECT_EQ(next_bytes(second), "1");
}

TEST(Subprocess, InheritsOrResetsSignals) {
    const std::vector<std::string> command{"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"};
    block_signals({SIGHUP});
    std::ignore = std::signal(SIGINT, SIG_IGN);
    EXPECT_THAT(output_of({.command = command}), testing::MatchesRegex("SigBlk:.*1\nSigIgn:.*[2367]\n"));
    EXPECT_THAT(output_of({.command = command, .signals = {}}), testing::MatchesRegex("SigBlk:.*0\nSigIgn:.*0\n"));
}

TEST(Subprocess, StartsOnTheGivenCpus) {
    const int cpu = ::sched_getcpu();
    cpu_set_t cpus{};
    CPU_SET(cpu, &cpus);
    EXPECT_EQ(output_of({.command = {"grep", "Cpus_allowed_list", "/proc/self/status"}, .cpus = cpus}),
              fmt::format("Cpus_allowed_list:\t{}\n", cpu));
}

TEST(Subprocess, ItsGroupEndsWithIt) {
    PipeEnds pipe = make_pipe();
    Subprocess shell({.command = {"sh", "-c", "sleep 60 & exit 3"},
                      .descriptors = {{STDOUT_FILENO, pipe.write_end.get()}},
                      .group = SpawnOptions::Group::kNewSession});
    pipe.write_end.reset();
    EXPECT_EQ(describe_end(shell.wait_for(30s).value()), "exited with status 3");
    EXPECT_EQ(next_bytes(pipe), "");
}

TEST(Subprocess, GetsASignalWhenItsParentThreadEnds) {
    std::optional<Subprocess> child;
    std::thread([&] {
        child.emplace(SpawnOptions{.command = {"sleep", "60"}, .parent_death_signal = SIGTERM});
    }).join();
    EXPECT_EQ(describe_end(child->wait_for(30s).value()), "was ended by SIGTERM");
}

TEST(Subprocess, ToleratesAProgramThatReapsItsOwnChildren) {
    std::ignore = std::signal(SIGCHLD, SIG_IGN);
    EXPECT_EQ(Subprocess({.command = {"true"}}).wait_for(30s), kUnknownWaitStatus);
}

TEST(Subprocess, StartsFromAThreadThatIsBeingCancelled) {
    std::optional<Subprocess> child;
    std::thread([&] {
        const SpawnOptions options{.command = {"true"}, .descriptors = {{STDIN_FILENO, SpawnOptions::kDevNull}}};
        ::pthread_cancel(::pthread_self());
        child.emplace(options);
        ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    }).join();
    ASSERT_TRUE(child);
    EXPECT_EQ(child->wait_for(30s), 0);
}

TEST(Subprocess, CaptureEndsAtTheDeadline) {
    EXPECT_FALSE(capture_output({.command = {"sleep", "60"}}, RunClock::now() + 10ms).succeeded);
}

}  // namespace
}  // namespace softdpu
