// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/node/remote.hpp"

#include <sys/stat.h>

#include <atomic>

#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/text_file.hpp"

namespace softdpu::link {
namespace {

constexpr size_t kMinKeySize = 16;
constexpr size_t kMaxKeySize = 4096;

}  // namespace

Status load_key(std::string& key) {
    std::string path;
    SOFTDPU_TRY(settings::kKeyFile.read(path));
    if (path.empty()) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "a link between machines needs SOFTDPU_KEY_FILE; make one with: "
                    "(umask 077; head -c 32 /dev/urandom | base64 > FILE)");
    }
    std::string content;
    SOFTDPU_TRY(read_text_file(path, "key file", kMaxKeySize, content));
    static std::atomic<bool> warned{false};
    if (struct stat facts{};
        ::stat(path.c_str(), &facts) == 0 && (facts.st_mode & S_IROTH) != 0 && !warned.exchange(true)) {
        warn("any user can read the key in {}; chmod it to 600", quote(path));
    }
    key = trimmed(content);
    if (key.size() < kMinKeySize) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the key in {} has {} bytes; it must have at least {}", quote(path),
                    key.size(), kMinKeySize);
    }
    return Stream::require_tls();
}

Status negotiate_tls(Stream& stream, TlsRole role, const std::string& key, FrameReader& reader, Deadline deadline) {
    // The gateway sends StartTls first. The caller answers with its own, and begins the handshake without waiting.
    ControlFrame frame;
    if (role == TlsRole::kServer) send_frame(stream, {ControlFrameType::kStartTls, {}});
    SOFTDPU_TRY(reader.read(stream, frame, deadline));
    if (frame.type != ControlFrameType::kStartTls) {
        reader.problem = "it sent a frame out of turn";
        return DOCA_ERROR_CONNECTION_ABORTED;
    }
    if (role == TlsRole::kClient) send_frame(stream, frame);
    stream.start_tls(role, key);
    return reader.handshake(stream, deadline);
}

bool read_token(const std::string& field, Token& token) {
    if (field.size() != token.size()) return false;
    std::ranges::copy(field, token.begin());
    return true;
}

Status RemoteNode::current(std::optional<RemoteNode>& node) {
    std::string address;
    SOFTDPU_TRY(settings::kNode.read(address));
    return address.empty() ? DOCA_SUCCESS : load_key(node.emplace(RemoteNode{address, {}}).key);
}

Status RemoteNode::dial(DialRole role, const Token& token, std::string_view service, Stream& stream,
                        std::string& secret) const {
    const Deadline deadline = deadline_after(kSetUpTimeout);
    Socket socket;
    SOFTDPU_TRY(dial_tcp(address, deadline, socket));
    stream = Stream(std::move(socket));
    FrameReader reader;
    ControlFrame admission;
    Status status = negotiate_tls(stream, TlsRole::kClient, key, reader, deadline);
    if (status == DOCA_SUCCESS) {
        send_frame(stream,
                   {ControlFrameType::kDial, {{static_cast<char>(role)}, field_of(token), std::string(service)}});
        status = reader.read(stream, admission, deadline);
        if (status == DOCA_ERROR_NOT_FOUND) return status;
    }
    if (status != DOCA_SUCCESS || admission.type != ControlFrameType::kAdmit) {
        return fail(status == DOCA_SUCCESS ? DOCA_ERROR_CONNECTION_ABORTED : status, "cannot use the node {}: {}",
                    quote(address), reader.problem.empty() ? "it broke off" : reader.problem);
    }
    secret = std::move(admission.fields[0]);
    return DOCA_SUCCESS;
}

Status RemoteNode::dial_pair(DialRole role, const Token& token, std::string_view service, RemotePair& pair) const {
    SOFTDPU_TRY(dial(DialRole::kData, token, service, pair.data, pair.secret));
    return dial(role, token, service, pair.control, pair.secret);
}

}  // namespace softdpu::link
