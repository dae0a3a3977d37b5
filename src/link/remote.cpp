// SPDX-License-Identifier: Apache-2.0
#include "link/remote.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <atomic>

#include "base/log.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"

namespace softdpu::link {
namespace {

/// OpenSSL is loaded only into programs that cross machines.
struct Crypto {
    void* library = ::dlopen("libcrypto.so.3", RTLD_NOW);
    template <class Function>
    Function* find(const char* name) const {
        return library != nullptr ? reinterpret_cast<Function*>(::dlsym(library, name)) : nullptr;
    }
    using Digest = const void*();
    using Hmac = uint8_t*(const void*, const void*, int, const void*, size_t, void*, unsigned*);
    Digest* sha256 = find<Digest>("EVP_sha256");
    Hmac* hmac = find<Hmac>("HMAC");
};

const Crypto& crypto() {
    static const Crypto kCrypto;
    return kCrypto;
}

}  // namespace

Status Key::load(Key& key) {
    std::string path;
    SOFTDPU_TRY(settings::kKeyFile.read(path));
    if (path.empty()) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "a link between machines needs SOFTDPU_KEY_FILE; make one with: "
                    "(umask 077; head -c 32 /dev/urandom | base64 > FILE)");
    }
    std::string content;
    SOFTDPU_TRY(read_file(path, "key file", kMaxSize, content));
    static std::atomic<bool> warned{false};
    if (struct stat facts{};
        ::stat(path.c_str(), &facts) == 0 && (facts.st_mode & S_IROTH) != 0 && !warned.exchange(true)) {
        warn("any user can read the key in {}; chmod it to 600", quote(path));
    }
    key.bytes_ = trimmed(std::string_view(content).substr(content.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    if (key.bytes_.size() < kMinSize) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the key in {} has {} bytes; it must have at least {}", quote(path),
                    key.bytes_.size(), kMinSize);
    }
    if (crypto().hmac != nullptr && crypto().sha256 != nullptr) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_SUPPORTED, "a link between machines needs OpenSSL 3's libcrypto (Debian: libssl3)");
}

std::string Key::proof(std::string_view speaker, const std::string& challenge, const Frame& dial) const {
    Frame said = dial;
    said.fields.resize(4);
    said.fields.emplace_back(speaker);
    said.fields.push_back(challenge);
    const std::string text = said.encode();
    std::string mac(32, '\0');
    if (crypto().hmac(crypto().sha256(), bytes_.data(), static_cast<int>(bytes_.size()), text.data(), text.size(),
                      mac.data(), nullptr) == nullptr) {
        throw std::runtime_error("OpenSSL's HMAC failed");
    }
    return mac;
}

bool Key::same_proof(std::string_view a, std::string_view b) {
    if (a.size() != b.size()) return false;
    volatile int difference = 0;
    for (size_t i = 0; i < a.size(); ++i) difference = difference | (a[i] ^ b[i]);
    return difference == 0;
}

bool read_token(const std::string& field, Token& token) {
    if (field.size() != token.size()) return false;
    std::ranges::copy(field, token.begin());
    return true;
}

Status RemoteNode::current(std::optional<RemoteNode>& node) {
    std::string address;
    SOFTDPU_TRY(settings::kNode.read(address));
    return address.empty() ? DOCA_SUCCESS : Key::load(node.emplace(RemoteNode{address, {}}).key);
}

Status RemoteNode::dial(Role role, const Token& token, std::string_view service, Socket& socket) const {
    const Deadline deadline = in(kSetUpTimeout);
    SOFTDPU_TRY(dial_tcp(address, deadline, socket));
    FrameReader reader;
    const auto expect = [&](FrameType type, Frame& frame) {
        const Status status = reader.read(socket, frame, deadline);
        if (status == DOCA_ERROR_NOT_FOUND || (status == DOCA_SUCCESS && frame.type == type)) return status;
        return fail(status == DOCA_SUCCESS ? DOCA_ERROR_CONNECTION_ABORTED : status, "cannot use the node {}: {}",
                    quote(address), reader.problem.empty() ? "it broke off" : reader.problem);
    };

    Frame challenge;
    SOFTDPU_TRY(expect(FrameType::kChallenge, challenge));
    Frame request{FrameType::kDial,
                  {{static_cast<char>(role)}, field_of(token), std::string(service), field_of(random_token())}};
    request.fields.push_back(key.proof("caller", challenge.fields[0], request));
    send_frame(socket, request);
    Frame admission;
    SOFTDPU_TRY(expect(FrameType::kAdmit, admission));
    if (Key::same_proof(admission.fields[0], key.proof("node", challenge.fields[0], request))) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED, "the node {} does not have the key in SOFTDPU_KEY_FILE", quote(address));
}

Status RemoteNode::dial_pair(Role role, const Token& token, std::string_view service, Socket& control,
                             Socket& data) const {
    SOFTDPU_TRY(dial(Role::kData, token, service, data));
    return dial(role, token, service, control);
}

}  // namespace softdpu::link
