// SPDX-License-Identifier: Apache-2.0
// What fork and exit mean to softdpu's objects. docs/architecture.md has the model.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "runtime/base/intrusive_queue.hpp"

namespace softdpu {

/// How many forks lie between the program's start and this process.
extern uint32_t fork_depth;

/// Remembers the process that made an object.
class Origin {
public:
    bool inherited() const { return depth_ != fork_depth; }

private:
    uint32_t depth_ = fork_depth;
};

enum class Moment : uint8_t {
    /// In the child, before `fork` returns. Other threads may have been in the middle of anything but a ProcessMutex.
    kForked,
    /// `exit` was called, and the program's handlers and destructors, which free its memory, have yet to run.
    kExitBegins,
    /// Those have run, and libraries are about to be torn down.
    kExitEnds,
};

/// Calls a function at a moment, for as long as it lives. Make it the last member of the object that the function
/// uses. A forked child has its parent's hooks too.
class Hook : public QueueLinks<Hook> {
public:
    Hook(Moment moment, std::function<void()> call);
    Hook(const Hook&) = delete;
    Hook& operator=(const Hook&) = delete;
    ~Hook();

    /// A moment of exit passes only once. A module whose library must outlast the hooks brings kExitEnds forward.
    static void run_all(Moment moment);

private:
    Moment moment_;
    std::function<void()> call_;
};

/// Peers and softdpu's threads keep off the program's memory for this long after kExitBegins. An exit that takes longer
/// is doing work that may need them.
inline constexpr std::chrono::milliseconds kExitPause{250};
bool exit_pause_lasts();

/// For an inherited object that cannot be destroyed safely: keeps it reachable, so that leak checkers stay quiet.
void keep_forever(const void* object);

/// `start_thread` calls this. A thread of softdpu's must neither outlast the program's, nor miss the start of an exit.
void note_background_thread();

}  // namespace softdpu
