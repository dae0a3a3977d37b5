// SPDX-License-Identifier: Apache-2.0
// The processes of a two-sided benchmark.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>

namespace softdpu::bench {

/// Throws unless `result` is at least 0.
int checked(long result, const char* call);

/// Keeps this process on the first or second of the CPUs that it had at first.
void pin(size_t which);
/// That CPU's number.
int cpu_number(size_t which);

/// This process's anonymous memory, and its share of shared memory.
double memory_kib();

/// A forked process, and a line to it. Each wait throws after a minute.
class Child {
public:
    explicit Child(const std::function<void(const Child&)>& body);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    /// Kills the process.
    ~Child();

    void say(double number) const;
    double hear() const;
    bool has_spoken() const;

private:
    pid_t pid_ = 0;
    int line_ = -1;
};

/// Sets `since` if it is 0, and throws a minute after that.
void check_patience(double& since);

/// Polls `done`, and throws after a minute.
template <class Done>
void spin_until(Done&& done) {
    double since = 0;
    for (uint32_t turn = 1; !done(); ++turn) {
        if (turn % 65536 == 0) check_patience(since);
    }
}

}  // namespace softdpu::bench
