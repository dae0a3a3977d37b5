// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/descriptor.hpp"

#include <cstring>
#include <utility>

#include "runtime/base/log.hpp"
#include "runtime/link/node/hash.hpp"

namespace softdpu::link {

ExportDescriptor ExportDescriptor::make(const Token& exporter, const Token& key) {
    ExportDescriptor made{.exporter = exporter, .key = key};
    made.checksum = hash_of(bytes_of(made));
    return made;
}

Status ExportDescriptor::parse(Bytes bytes, ExportDescriptor& descriptor) {
    descriptor = {};
    if (!bytes.empty())
        std::memcpy(static_cast<void*>(&descriptor), bytes.data(), std::min(bytes.size(), sizeof(descriptor)));
    if (descriptor.magic != ExportDescriptor().magic) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the {} bytes are not an export descriptor of softdpu's", bytes.size());
    }
    if (descriptor.version != kProtocolVersion) {
        return fail(DOCA_ERROR_UNSUPPORTED_VERSION, "the descriptor has protocol version {}, and this side version {}",
                    descriptor.version, kProtocolVersion);
    }
    if (bytes.size() != sizeof(descriptor)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the descriptor has {} bytes; it was made with {}", bytes.size(),
                    sizeof(descriptor));
    }
    if (descriptor.checksum == make(descriptor.exporter, descriptor.key).checksum) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the descriptor was altered after the export");
}

bool take_request(Bytes& message, MemoryRequest& request, Bytes& body) {
    if (message.size() < sizeof(request)) return false;
    std::memcpy(&request, message.data(), sizeof(request));
    body = std::exchange(message, {}).subspan(sizeof(request));
    switch (request.operation) {
        case MemoryRequest::kWriteRange:
            if (body.size() <= request.length) return true;
            message = body.subspan(request.length);
            body = body.first(request.length);
            return request.operand != 0;
        case MemoryRequest::kReadRange:
            return body.size() % sizeof(ReadExtent) == 0 && body.size() / sizeof(ReadExtent) < kMaxSegments;
        default:
            return body.size() == (request.operation == MemoryRequest::kDelegate ? sizeof(Token) : 0);
    }
}

Status check_access(const MemoryRequest& request, const ExportInfo& range) {
    if (request.operation == MemoryRequest::kAttach || request.operation == MemoryRequest::kRevoke) return DOCA_SUCCESS;
    if (request.operation == MemoryRequest::kDelegate)
        return (request.operand & ~range.rights & (kRead | kWrite | kAtomic)) == 0 ? DOCA_SUCCESS
                                                                                   : DOCA_ERROR_NOT_PERMITTED;
    if (request.operation > MemoryRequest::kWatchWord || request.atomic > static_cast<uint32_t>(Atomic::kCompareSwap) ||
        request.offset > range.length || request.length > range.length - request.offset) {
        return DOCA_ERROR_INVALID_VALUE;
    }
    uint32_t enough = request.operation == MemoryRequest::kReadRange ? kRead : kWrite;
    if (request.operation >= MemoryRequest::kAtomicWord) {
        const bool whole_word =
            request.length == 8 || (request.length == 4 && request.operation != MemoryRequest::kWatchWord);
        if (!whole_word || (range.address + request.offset) % request.length != 0) return DOCA_ERROR_INVALID_VALUE;
        enough = static_cast<Atomic>(request.atomic) == Atomic::kLoad ? kRead | kAtomic : kAtomic;
    }
    return (range.rights & enough) != 0 ? DOCA_SUCCESS : DOCA_ERROR_NOT_PERMITTED;
}

}  // namespace softdpu::link
