// SPDX-License-Identifier: Apache-2.0
// What fork and exit mean to softdpu's objects. docs/internals/threads.md has the model.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "runtime/base/intrusive_queue.hpp"

namespace softdpu {

/// 0 in the original process, 1 in its forked child, and so on.
extern uint32_t fork_depth;

/// Records the process that created an object, so that a forked child can tell that it inherited the object.
class OwnerProcess {
public:
    bool inherited() const { return depth_ != fork_depth; }

private:
    uint32_t depth_ = fork_depth;
};

enum class ProcessEvent : uint8_t {
    /// In the child, before `fork` returns. Any state that no ProcessMutex guards may be inconsistent.
    kForked,
    /// `exit` was called, and softdpu's threads still run as usual. It comes with kExitBegins, just ahead of it.
    kExitCalled,
    /// `exit` was called, and the program's handlers and destructors, which free its memory, have yet to run.
    kExitBegins,
    /// The program's handlers and destructors have run, and libraries are about to be torn down.
    kExitEnds,
};

/// Registers a function to be called at a fork or an exit, until the hook is destroyed. Make it the last member of the
/// object that the function uses. A forked child inherits its parent's hooks.
class Hook : public QueueLinks<Hook> {
public:
    Hook(ProcessEvent event, std::function<void()> call);
    Hook(const Hook&) = delete;
    Hook& operator=(const Hook&) = delete;
    ~Hook();

    /// The hooks of an exit event run only once. A module runs kExitEnds early if the hooks need a library that is
    /// about to be torn down.
    static void run_all(ProcessEvent event);

private:
    ProcessEvent event_;
    std::function<void()> call_;
};

/// Peers and softdpu's threads keep off the program's memory for this long after kExitBegins. The pause then ends,
/// since a slow exit handler may be waiting for them.
inline constexpr std::chrono::milliseconds kExitPause{250};
bool in_exit_pause();

/// For an inherited object that cannot be destroyed safely: keeps it reachable, so that leak checkers stay quiet.
void keep_forever(const void* object);

/// Ensures that the thread just started neither keeps the process alive nor misses kExitBegins. `start_thread` calls
/// it.
void note_background_thread();

}  // namespace softdpu
