// SPDX-License-Identifier: Apache-2.0
// What tests do to a process, and see of it.
#pragma once

#include "libs/dma/dma_bench.hpp"
#include "support/peer.hpp"

namespace softdpu::test {

class Life : public Linked {
protected:
    /// Blocking calls have no time-out, so SIGALRM ends a test that is stuck in one.
    Life() { ::alarm(120); }
    ~Life() override { ::alarm(0); }
};

inline constexpr uint32_t kAcrossPci = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE;

/// Forks, and waits until `body` has succeeded in the child.
void in_child(const std::function<void()>& body);
/// The exit status, or the negated signal. Throws after 20 seconds.
int end_of(const Peer& peer);
/// Returns once all its threads stand still.
void suspend(const Peer& peer);
void resume(const Peer& peer);
bool is_suspended(const Peer& peer);
/// What `work` writes to stderr.
std::string errors_of(const std::function<void()>& work);

/// Another process's export, as one buffer.
struct Imported {
    Imported(Bench& bench, const Bytes& descriptor);
    doca_buf* empty() const { return ok(doca_buf_reset_data_len(buf)), buf; }

    doca_mmap* mmap = nullptr;
    doca_buf* buf = nullptr;
};

}  // namespace softdpu::test
