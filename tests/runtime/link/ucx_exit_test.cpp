// SPDX-License-Identifier: Apache-2.0
// UCX's destructors free the table that its thread reads, so that thread must be at rest by then.
#include <ucs/async/async_fwd.h>
#include <unistd.h>

#include <fstream>

#include "runtime/link/waiting.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is LeakSanitizer's.
extern "C" [[gnu::weak]] void __lsan_disable();

namespace softdpu::test {
namespace {

/// What /proc says of UCX's thread, which includes how often it has slept. Empty if it has ended.
std::string ucx_thread_activity() {
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string status;
        std::getline(std::ifstream(task.path() / "status"), status, '\0');
        if (status.starts_with("Name:\tasync\n")) return status.substr(status.find("voluntary_ctxt_switches"));
    }
    return {};
}

/// `exit` flushes streams after all destructors, and so calls this last. Ends the process with 0 if UCX's thread rests.
ssize_t judge_at_last_flush(void*, const char*, size_t) {
    for (int attempt = 0; attempt < 100; ++attempt) {
        const std::string before = ucx_thread_activity();
        ::usleep(30000);
        if (ucx_thread_activity() == before) ::_exit(0);
    }
    ::_exit(1);
}

using UcxExit = Linked;
INSTANTIATE_TEST_SUITE_P(Transports, UcxExit, testing::Values("ucx"));

TEST_P(UcxExit, LeavesItsThreadAtRestIfAWorkerIsAlive) {
    Peer peer([](Peer& line) {
        line.hear();
        const End end = End::connect("exit");
        line.hear();
        // A timer stands for the events that a peer may cause at any moment. UCX's destructors lose its memory.
        if (__lsan_disable != nullptr) __lsan_disable();
        constexpr ucs_time_t kTicks = 200000;
        const ucs_async_event_cb_t ignore = [](int, ucs_event_set_types_t, void*) {};
        int timer = 0;
        ASSERT_EQ(ucs_async_add_timer(UCS_ASYNC_MODE_THREAD_SPINLOCK, kTicks, ignore, nullptr, nullptr, &timer),
                  UCS_OK);
        ASSERT_NE(ucx_thread_activity(), "");
        std::fputc(0, ::fopencookie(nullptr, "w", {nullptr, judge_at_last_flush, nullptr, nullptr}));
        std::exit(2);
    });
    const auto listener = listen_on("exit");
    peer.say();
    const End end = End::accept(*listener);
    peer.say();
    peer.join();
}

}  // namespace
}  // namespace softdpu::test
