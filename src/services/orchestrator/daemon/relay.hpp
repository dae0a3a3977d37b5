// SPDX-License-Identifier: Apache-2.0
// A TCP proxy in front of a program whose port the guard has moved. It applies the listener's admission policy,
// terminates TLS, and forwards the bytes.
#pragma once

#include <openssl/ssl.h>

#include <future>
#include <list>

#include "runtime/base/owned.hpp"
#include "services/orchestrator/server/acceptor.hpp"

namespace softdpu::orchestrator {

class Relay {
public:
    /// Throws Error.
    Relay(HostPort address, const AdmissionPolicy& admission, uint16_t inner_port);
    /// Call it once the program has ended. The last replies get a second to reach their clients.
    ~Relay();

private:
    void serve(FileDescriptor outer);
    void forward(int outer) const;

    const uint16_t inner_port_;
    Owned<SSL_CTX, SSL_CTX_free> tls_;
    /// Becomes readable when the connections are to end.
    FileDescriptor closing_;
    /// Each connection has a thread. The acceptor's thread owns the list.
    std::list<std::future<void>> connections_;
    Acceptor acceptor_;
};

}  // namespace softdpu::orchestrator
