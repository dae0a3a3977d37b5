// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/thread.hpp"

#include <pthread.h>
#include <unistd.h>

#include "runtime/base/life_cycle.hpp"

namespace softdpu {
namespace {

cpu_set_t first_cpus;

[[gnu::constructor]] void record_first_cpus() { ::sched_getaffinity(0, sizeof(first_cpus), &first_cpus); }

}  // namespace

SignalsBlocked::SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    ::pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
}

SignalsBlocked::~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

uint32_t usable_cpu_count() {
    cpu_set_t cpus;
    return ::sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : std::thread::hardware_concurrency();
}

void unpin_thread() { ::sched_setaffinity(0, sizeof(first_cpus), &first_cpus); }

std::thread start_thread(const char* name, std::function<void()> body) {
    const SignalsBlocked blocked;
    std::thread thread(std::move(body));
    ::pthread_setname_np(thread.native_handle(), name);
    note_background_thread();
    return thread;
}

pid_t thread_id() {
    static __thread struct {
        pid_t id;
        uint32_t depth;
    } known __attribute__((tls_model("initial-exec")));
    if (known.id == 0 || known.depth != fork_depth) known = {::gettid(), fork_depth};
    return known.id;
}

}  // namespace softdpu
