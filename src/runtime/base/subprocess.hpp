// SPDX-License-Identifier: Apache-2.0
// The one way to start another program. No shell is involved and no fork handler runs, and any thread may call it.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/run_clock.hpp"

namespace softdpu {

/// Environment variables, by name.
using Environment = std::map<std::string, std::string>;
Environment current_environment();

/// What a program inherits of signals. `SignalState{}` blocks and ignores none.
struct SignalState {
    sigset_t blocked{};
    sigset_t ignored{};

    /// That of the calling thread.
    static SignalState current();
};

struct PipeEnds {
    FileDescriptor read_end;
    FileDescriptor write_end;
};
/// Both ends get O_CLOEXEC and `flags`. Throws Error.
PipeEnds make_pipe(int flags = 0);

/// The defaults give the child what fork and exec would. Each option holds from the program's first instruction.
struct SpawnOptions {
    static constexpr int kDevNull = -1;
    enum class Group { kInherited, kNewGroup, kNewSession };

    /// The first word is a path, or a name on this process's PATH.
    std::vector<std::string> command{};
    Environment environment = current_environment();
    /// Maps each descriptor of the child to one of the parent, or to kDevNull. The two sets of numbers may overlap.
    std::map<int, int> descriptors{};
    /// Closes every other descriptor above 2, even one without O_CLOEXEC.
    bool close_other_descriptors = false;
    SignalState signals = SignalState::current();
    Group group = Group::kInherited;
    /// Sent to the child when the calling thread ends, even if our other threads go on. 0 for none.
    int parent_death_signal = 0;
    /// The child's CPU affinity. It is inherited if this is unset, or if none of these CPUs is allowed.
    std::optional<cpu_set_t> cpus{};
};

/// Returns once the program runs; the caller must reap it. Throws Error ("cannot run 'PROGRAM': ..."), whose status is
/// DOCA_ERROR_NOT_FOUND for ENOENT, DOCA_ERROR_NOT_PERMITTED for EACCES, and otherwise DOCA_ERROR_OPERATING_SYSTEM.
/// ThreadSanitizer, valgrind and QEMU turn vfork into fork. Under them, a failed start shows only as exit status 127.
pid_t spawn(const SpawnOptions& options);

/// Owns a child process. If the child leads a process group, the rest of the group is killed when it is reaped.
/// The waits return a status as waitpid does, and the same one on later calls. Not thread-safe.
class Subprocess {
public:
    /// Throws as `spawn` does.
    explicit Subprocess(const SpawnOptions& options);
    Subprocess(const Subprocess&) = delete;
    Subprocess& operator=(const Subprocess&) = delete;
    /// Kills and reaps a child that still runs.
    ~Subprocess();

    pid_t pid() const { return pid_; }
    /// Does nothing once the child is reaped.
    void signal(int number) const;
    /// Returns kUnknownWaitStatus if other code in the process has reaped the child.
    int wait();
    /// Returns nothing if the child still runs after `timeout`.
    std::optional<int> wait_for(RunClock::duration timeout);
    std::optional<int> try_wait() { return wait_for({}); }
    /// Gives the child up: it goes on running, and its status is kUnknownWaitStatus.
    void detach();

private:
    void reap(int wait_flags);

    pid_t pid_;
    bool leads_group_;
    std::optional<int> status_;
};

struct CapturedOutput {
    bool succeeded = false;  ///< Whether the program started and exited with status 0.
    std::string output;
};

/// Runs a program to its end and collects its standard output. It gets SIGTERM if that is still open at the deadline.
CapturedOutput capture_output(SpawnOptions options, RunClock::time_point deadline = RunClock::time_point::max());

}  // namespace softdpu
