// SPDX-License-Identifier: Apache-2.0
// A host in a process of its own, with the test in the place of a plugin.
#pragma once

#include "libs/urom/ucx_layer/ucp_side.hpp"
#include "support/peer.hpp"

inline void PrintTo(ucs_status_t status, std::ostream* out) { *out << ucs_status_string(status); }

namespace softdpu::test {

/// The parameter is the link's transport. UCX's own is shared memory beside shm, and otherwise TCP on loopback.
class UcxLayer : public Linked {
protected:
    UcxLayer();

private:
    ScopedVariable transports_;
    ScopedVariable devices_{"UCX_NET_DEVICES", apart() ? "wire" : "lo"};
};

/// Registers kSize bytes, and then sleeps in a system call unless it is told to do something.
class Host {
public:
    static constexpr size_t kSize = 600'000;

    struct Options {
        UcpSide::Features features = UcpSide::kForCard;
        unsigned protection = 0;
        /// Its SOFTDPU_DIR, if that is not the test's.
        std::string node{};
    };

    Host() : Host(Options{}) {}
    explicit Host(const Options& options);

    /// What the memory holds at first.
    static Bytes initial() { return random_bytes(kSize, 1); }
    /// As the host itself sees it.
    Bytes memory() const;
    void unmap() const;
    /// Makes it progress its UCP worker until the next order.
    void progress() const;
    void kill() { peer_.kill(); }

    /// A pointer for the host's address space.
    void* at(size_t offset) const { return reinterpret_cast<void*>(base + offset); }

    uint64_t base = 0;
    Packed address;
    Packed handle;
    Packed key;

private:
    Peer peer_;
};

/// A plugin's side, connected to the host and holding its key.
struct Plugin : UcpSide {
    explicit Plugin(const Host& host);

    ucp_ep_h endpoint;
    ucp_rkey_h key = nullptr;
};

/// Parameters of an operation, and a record of its callback.
struct Call {
    Call() = default;
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    Call& flags(uint32_t more);
    Call& in(ucp_mem_h handle);
    Call& items_of(size_t size);
    Call& reply_to(void* buffer);
    Call& on_sent();
    Call& on_tagged();
    Call& on_received();
    operator const ucp_request_param_t*() const { return &param; }

    ucp_request_param_t param{};
    int callbacks = 0;
    ucs_status_t status = UCS_INPROGRESS;
    ucp_tag_recv_info_t info{};
};

Bytes part(const Bytes& bytes, size_t offset, size_t length);
/// `bytes`, with `patch` written over it.
Bytes patched(Bytes bytes, size_t offset, const Bytes& patch);
/// Expects that exactly one line was logged since the last look, and that it has `words`.
void expect_logged(const std::string& words, Where where = Where::current());

}  // namespace softdpu::test
