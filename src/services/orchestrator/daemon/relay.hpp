// SPDX-License-Identifier: Apache-2.0
// Listens in the place of a program whose port the guard has moved. It admits whom the listener admits, ends TLS, and
// passes the bytes on.
#pragma once

#include <openssl/ssl.h>

#include <future>
#include <list>

#include "runtime/base/owned.hpp"
#include "services/orchestrator/server/acceptor.hpp"

namespace softdpu::orchestrator {

class Relay {
public:
    /// Throws std::runtime_error.
    Relay(Address address, const Admission& admission, uint16_t inner_port);
    /// For a program that has ended. What it sent last has a second to get out.
    ~Relay();

private:
    void serve(FileDescriptor outer);
    void carry(int outer) const;

    const uint16_t inner_port_;
    Owned<SSL_CTX, SSL_CTX_free> tls_;
    /// Becomes readable when the connections are to end.
    FileDescriptor closing_;
    /// One thread each. The acceptor's thread owns the list.
    std::list<std::future<void>> connections_;
    Acceptor acceptor_;
};

}  // namespace softdpu::orchestrator
