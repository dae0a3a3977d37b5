// SPDX-License-Identifier: Apache-2.0
// Tells a plaintext gRPC client why it is not served. It speaks just enough HTTP/2 to fail the first call, so a
// denied client's bytes reach neither gRPC nor protobuf, and are not stored.
#pragma once

#include "runtime/base/file_descriptor.hpp"
#include "services/orchestrator/server/admission.hpp"

namespace softdpu::orchestrator {

class DeniedConnection {
public:
    DeniedConnection(FileDescriptor socket, Denial denial);

    int fd() const { return socket_.get(); }
    const std::string& reason() const { return denial_.reason; }
    /// Whether the client made a call, and got the reason.
    bool was_answered() const { return answered_; }
    /// Reads without blocking. Returns false once the connection should be closed.
    bool read();

private:
    static constexpr size_t kPrefaceSize = 24;

    void take_frame_header();
    void send(std::string_view bytes) const;

    FileDescriptor socket_;
    Denial denial_;
    std::string header_;
    size_t to_skip_ = kPrefaceSize;
    size_t received_ = 0;
    bool answered_ = false;
};

}  // namespace softdpu::orchestrator
