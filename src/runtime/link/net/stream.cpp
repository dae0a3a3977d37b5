// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/net/stream.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>

#include "runtime/base/instrumentation.hpp"
#include "runtime/link/transport/transport.hpp"

namespace softdpu::link {
namespace {

constexpr int kSendFlags = MSG_NOSIGNAL | MSG_DONTWAIT;
/// Up to this size, copying the parts together is quicker than sending or encrypting each.
constexpr size_t kGatherLimit = 2048;
constexpr size_t kMaxParts = 3;

constinit std::atomic<StartTls*> start_session{nullptr};

}  // namespace

Status Stream::require_tls() {
    if (start_session != nullptr) return DOCA_SUCCESS;
    void* entry = nullptr;
    SOFTDPU_TRY(load_module("tls", "softdpu_start_tls", "a link between machines", "libssl-dev", entry));
    start_session = reinterpret_cast<StartTls*>(entry);
    return DOCA_SUCCESS;
}

void Stream::start_tls(TlsRole role, std::string_view secret) {
    if (tls_ == nullptr) tls_ = std::make_unique<Tls>();
    tls_->session.reset(start_session.load()(role, secret, tls_->buffers));
    tls_->established = false;
}

TlsSession& Stream::session() {
    tls_->buffers.output = &output_;  // The stream may have been moved.
    return *tls_->session;
}

ssize_t Stream::receive_ciphertext() {
    const ssize_t count = ::recv(fd(), tls_->ciphertext.get(), Tls::kInputSize, MSG_DONTWAIT);
    if (count > 0) tls_->buffers.input = {tls_->ciphertext.get(), static_cast<size_t>(count)};
    return count;
}

Status Stream::handshake() {
    while (tls_ != nullptr && !tls_->established) {
        const Status status = session().handshake();
        flush();
        tls_->established = status == DOCA_SUCCESS;
        if (status != DOCA_ERROR_AGAIN) return status;
        const ssize_t count = receive_ciphertext();
        if (count <= 0) return count < 0 && errno == EAGAIN ? DOCA_ERROR_AGAIN : DOCA_ERROR_CONNECTION_RESET;
    }
    return DOCA_SUCCESS;
}

void Stream::reserve(size_t size) {
    constexpr size_t kRecordOverhead = 256;
    output_.reserve(size + kRecordOverhead);
}

size_t Stream::count_sent(ssize_t result) {
    if (result < 0 && errno != EAGAIN && send_error_ == 0) send_error_ = errno;
    return std::max<ssize_t>(result, 0);
}

void Stream::encrypt(std::span<const Bytes> parts) {
    std::array<uint8_t, kGatherLimit> gathered;
    size_t size = 0;
    for (const Bytes part : parts) {
        const size_t taken = std::min(part.size(), gathered.size() - size);
        std::copy_n(part.data(), taken, gathered.data() + size);
        size += taken;
        if (taken == part.size()) continue;
        session().encrypt({gathered.data(), std::exchange(size, 0)});
        session().encrypt(part.subspan(taken));
    }
    session().encrypt({gathered.data(), size});
}

void Stream::write(std::span<const Bytes> parts) {
    const UndefinedBytesAllowed allowed;
    size_t size = 0;
    for (const Bytes part : parts) size += part.size();
    size_t sent = 0;
    if (tls_ != nullptr) {
        encrypt(parts);
        sent = size;
    } else if (size > kGatherLimit && output_.empty() && parts.size() <= kMaxParts) {
        iovec vectors[kMaxParts];
        for (size_t i = 0; i < parts.size(); ++i) vectors[i] = {const_cast<uint8_t*>(parts[i].data()), parts[i].size()};
        msghdr message{};
        message.msg_iov = vectors;
        message.msg_iovlen = parts.size();
        // EFAULT is not the socket's failure. The copy below then faults on that memory, as any access would.
        const ssize_t result = ::sendmsg(fd(), &message, kSendFlags);
        if (result >= 0 || errno != EFAULT) sent = count_sent(result);
    }
    for (const Bytes part : parts) {
        const Bytes rest = part.subspan(std::min(sent, part.size()));
        sent -= part.size() - rest.size();
        output_.insert(output_.end(), rest.begin(), rest.end());
    }
    flush();
}

bool Stream::flush() {
    if (output_.empty()) return true;
    const UndefinedBytesAllowed allowed;
    sent_ += count_sent(::send(fd(), &output_[sent_], output_.size() - sent_, kSendFlags));
    if (sent_ < output_.size() && send_error_ == 0) return false;
    output_.clear();
    sent_ = 0;
    return true;
}

ssize_t Stream::receive(std::span<uint8_t> room) {
    if (tls_ == nullptr) return ::recv(fd(), room.data(), room.size(), MSG_DONTWAIT);
    while (true) {
        if (tls_->buffers.input.empty() && !tls_->session->has_plaintext()) {
            if (const ssize_t count = receive_ciphertext(); count <= 0) return count;
        }
        const ssize_t count = session().decrypt(room);
        if (count < 0) errno = EBADMSG;
        if (count != 0) return count;
    }
}

}  // namespace softdpu::link
