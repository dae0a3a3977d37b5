// SPDX-License-Identifier: Apache-2.0
// Tests of a host and a DPU: a node of their own, every transport, and a second real process.
//
// The environment can move such a suite to other environments, as tests/runtime/link/test_environments.py does:
//   SOFTDPU_TEST_PEER_NETNS    /proc/PID/ns of the namespaces in which the peer runs, as another machine's host
//   SOFTDPU_TEST_NODE          where that peer finds `softdpu node`, which serves SOFTDPU_TEST_DIR
#pragma once

#include <sys/types.h>

#include "support/doca.hpp"

namespace softdpu::test {

/// The base of a suite that runs on each transport. Instantiate it with SOFTDPU_ON_EACH_TRANSPORT.
class Linked : public testing::TestWithParam<const char*> {
protected:
    Linked();
    /// Whether peers are on "another machine".
    static bool apart();

    ScratchFolder folder;

private:
    ScopedVariable directory_;
    ScopedVariable transport_;
};

/// Those of this build.
std::vector<const char*> transports();

#define SOFTDPU_ON_EACH_TRANSPORT(suite)                                                          \
    INSTANTIATE_TEST_SUITE_P(Transports, suite, testing::ValuesIn(::softdpu::test::transports()), \
                             [](const auto& about) { return std::string(about.param); })

/// A forked process, and a line to it that does not depend on softdpu. Make it before the test's own DOCA objects, so
/// that the fork copies no thread's state. Each wait throws after 20 seconds.
class Peer {
public:
    /// `body` gets the other end of the line. Its failed expectations and exceptions fail `join`.
    explicit Peer(const std::function<void(Peer&)>& body);
    Peer(const Peer&) = delete;
    Peer& operator=(const Peer&) = delete;
    /// Kills a child that was not joined.
    ~Peer();

    void say(const Bytes& message = {}) const;
    Bytes hear() const;
    /// Whether `hear` would return at once.
    bool has_spoken() const;

    void join();
    /// SIGKILL, and waits until the child is gone.
    void kill();
    pid_t pid() const { return child_; }

private:
    pid_t child_ = 0;
    int line_ = -1;
};

}  // namespace softdpu::test
