// SPDX-License-Identifier: Apache-2.0
#include "runtime/life/process.hpp"

#include <sys/wait.h>

#include <csignal>

namespace softdpu::test {
namespace {

siginfo_t await(const Peer& peer, int change) {
    for (int waited = 0; waited < 20000; ++waited, ::usleep(1000)) {
        siginfo_t news{};
        if (::waitid(P_PID, peer.pid(), &news, change | WNOHANG | WNOWAIT) == 0 && news.si_pid != 0) return news;
    }
    throw std::runtime_error("the peer goes on running");
}

}  // namespace

void in_child(const std::function<void()>& body) {
    Peer child([&](Peer&) { body(); });
    child.join();
}

int end_of(const Peer& peer) {
    const siginfo_t news = await(peer, WEXITED);
    return news.si_code == CLD_EXITED ? news.si_status : -news.si_status;
}

void suspend(const Peer& peer) {
    ::kill(peer.pid(), SIGSTOP);
    await(peer, WSTOPPED);
}

void resume(const Peer& peer) { ::kill(peer.pid(), SIGCONT); }

bool is_suspended(const Peer& peer) {
    siginfo_t news{};
    return ::waitid(P_PID, peer.pid(), &news, WSTOPPED | WNOHANG | WNOWAIT) == 0 && news.si_pid != 0;
}

std::string errors_of(const std::function<void()>& work) {
    testing::internal::CaptureStderr();
    EXPECT_NO_THROW(work());
    return testing::internal::GetCapturedStderr();
}

Imported::Imported(Bench& bench, const Bytes& descriptor) {
    ok(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), bench.device, &mmap));
    bench.defer([made = mmap] { return doca_mmap_destroy(made); });
    void* start = nullptr;
    size_t length = 0;
    ok(doca_mmap_get_memrange(mmap, &start, &length));
    buf = bench.list(mmap, {static_cast<uint8_t*>(start), length}, false);
}

SOFTDPU_ON_EACH_TRANSPORT(Life);

}  // namespace softdpu::test
