// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/life_cycle.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>
#include <vector>

#include "runtime/base/mutex.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/thread.hpp"

namespace softdpu {

uint32_t fork_depth = 0;

namespace {

struct HookList {
    ProcessMutex mutex;
    IntrusiveQueue<Hook> hooks SOFTDPU_GUARDED_BY(mutex);
    bool has_run SOFTDPU_GUARDED_BY(mutex) = false;
};
constinit HookList hook_lists[4];

HookList& list_for(ProcessEvent event) { return hook_lists[static_cast<size_t>(event)]; }

/// Detects the start of `exit`, whose first step is to destroy the calling thread's thread-local objects. Those of the
/// main thread are destroyed at no other time.
struct ExitSentinel {
    ~ExitSentinel() { Hook::run_all(ProcessEvent::kExitBegins); }
};

constinit std::atomic<RunClock::time_point> exit_pause_end{};

pthread_key_t main_thread_key;
constinit std::atomic<bool> main_thread_is_running{false};
constinit std::atomic<uint32_t> background_threads_started{0};
constinit std::atomic<bool> reaper_started{false};

/// Whether a thread's status file in /proc shows that it has ended or is softdpu's. "async" is UCX's thread. A
/// program's threads may have the same names, so the signal mask must match ours too.
bool is_ended_or_ours(const std::string& status) {
    static const uint64_t kOurMask = [] {
        uint64_t mask = 0;  // Only the reaper calls this, and all our threads have its mask.
        ::syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof(mask));
        return mask;
    }();
    const auto has = [&](std::string_view text) { return status.find(text) != status.npos; };
    return has("\nState:\tZ") || ((status.starts_with("Name:\tsoftdpu-") || status.starts_with("Name:\tasync\n")) &&
                                  has(fmt::format("\nSigBlk:\t{:016x}", kOurMask)));
}

/// Also true if /proc cannot be read.
bool program_has_threads() {
    std::error_code error;
    for (std::filesystem::directory_iterator task("/proc/self/task", error), end; !error && task != end;
         task.increment(error)) {
        std::string status;
        if (!std::getline(std::ifstream(task->path() / "status"), status, '\0') || !is_ended_or_ours(status))
            return true;
    }
    return static_cast<bool>(error);
}

/// The C library ends a process when its last thread ends, but counts our threads too. The reaper ends it after the
/// program's last thread. A listing of /proc may skip a thread while others come and go, so two must agree.
void start_reaper() {
    if (background_threads_started == 0 || main_thread_is_running || reaper_started.exchange(true)) return;
    start_thread("softdpu-reaper", [] {
        for (int empty = 0; empty < 2; ::usleep(empty > 0 ? 1000 : 200000))
            empty = program_has_threads() ? 0 : empty + 1;
        std::exit(0);
    }).detach();
}

void watch_main_thread() {
    main_thread_is_running = ::gettid() == ::getpid() && ::pthread_setspecific(main_thread_key, &main_thread_key) == 0;
}

void enter_child() {
    ++fork_depth;
    exit_pause_end = RunClock::time_point();
    background_threads_started = 0;
    reaper_started = false;
    watch_main_thread();
    ProcessMutex::unlock_all();
    Hook::run_all(ProcessEvent::kForked);
}

[[gnu::constructor(101)]] void watch_life_cycle() {
    ::pthread_atfork(ProcessMutex::lock_all, ProcessMutex::unlock_all, enter_child);
    ::pthread_key_create(&main_thread_key, [](void*) {
        main_thread_is_running = false;
        start_reaper();
    });
    watch_main_thread();
    if (main_thread_is_running) {
        [[maybe_unused]] static thread_local const ExitSentinel sentinel;
    }
}

[[gnu::destructor]] void end_life_cycle() { Hook::run_all(ProcessEvent::kExitEnds); }

}  // namespace

Hook::Hook(ProcessEvent event, std::function<void()> call) : event_(event), call_(std::move(call)) {
    HookList& list = list_for(event);
    const MutexLock lock(list.mutex);
    list.hooks.push(*this);
}

Hook::~Hook() {
    HookList& list = list_for(event_);
    const MutexLock lock(list.mutex);
    list.hooks.remove(*this);
}

void Hook::run_all(ProcessEvent event) {
    if (event == ProcessEvent::kExitBegins) run_all(ProcessEvent::kExitCalled);
    HookList& list = list_for(event);
    const MutexLock lock(list.mutex);
    if (event != ProcessEvent::kForked && std::exchange(list.has_run, true)) return;
    if (event == ProcessEvent::kExitBegins) exit_pause_end = RunClock::now() + kExitPause;
    for (Hook* hook = list.hooks.front(); hook != nullptr; hook = IntrusiveQueue<Hook>::after(*hook)) hook->call_();
}

bool in_exit_pause() {
    const RunClock::time_point end = exit_pause_end;
    return end != RunClock::time_point() && RunClock::now() < end;
}

void keep_forever(const void* object) {
    static constinit ProcessMutex mutex;
    const MutexLock lock(mutex);
    static auto& kept = *new std::vector<const void*>;
    kept.push_back(object);
}

void note_background_thread() {
    // ExitSentinel misses an exit from any thread but the main one. Exit handlers run in reverse order, so this one
    // precedes the destructors of all static objects that exist now.
    constexpr uint32_t kMostHandlers = 64;
    if (++background_threads_started <= kMostHandlers) std::atexit([] { Hook::run_all(ProcessEvent::kExitBegins); });
    start_reaper();
}

}  // namespace softdpu
