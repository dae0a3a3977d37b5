// SPDX-License-Identifier: Apache-2.0
// Everything in the link layer that reads a peer's bytes. The first byte chooses the parser.
#include "runtime/base/log_backend.hpp"
#include "runtime/link/memory/descriptor.hpp"
#include "runtime/link/transport/ring.hpp"

using namespace softdpu;
using namespace softdpu::link;

namespace {

void require(bool holds) {
    if (!holds) std::abort();
}

void fuzz_frame(Bytes bytes) {
    ControlFrame frame;
    size_t size = 0;
    std::string problem;
    const std::string text(bytes.begin(), bytes.end());
    const Status status = ControlFrame::decode(text, frame, size, problem);
    if (status == DOCA_SUCCESS) require(frame.encode() == text);
    if (status == DOCA_ERROR_AGAIN) require(size > text.size() && size <= kMaxFrameSize);
    require(problem.empty() == (status == DOCA_SUCCESS || status == DOCA_ERROR_AGAIN));
}

void fuzz_descriptor(Bytes bytes) {
    ExportDescriptor descriptor;
    if (ExportDescriptor::parse(bytes, descriptor) != DOCA_SUCCESS) return;
    require(std::ranges::equal(bytes_of(ExportDescriptor::make(descriptor.exporter, descriptor.key)), bytes));
}

void fuzz_request(Bytes bytes) {
    MemoryRequest request{};
    Bytes body;
    const size_t size = bytes.size();
    if (!take_request(bytes, request, body)) return;
    require(sizeof(request) + body.size() + bytes.size() == size);
    if (request.operation == MemoryRequest::kAttach || request.operation >= MemoryRequest::kDelegate ||
        check_access(request, {4096, 100, kRead, 0}) != DOCA_SUCCESS)
        return;
    require(request.operation != MemoryRequest::kWriteRange && request.offset <= 100 &&
            request.length <= 100 - request.offset);
}

void fuzz_ring(Bytes bytes) {
    static Ring& ring = *new Ring();
    RingReader reader(ring);
    const char* protocol_error = nullptr;
    for (; bytes.size() >= 4 && protocol_error == nullptr; bytes = bytes.subspan(4)) {
        std::memcpy(ring.message(reader.position()) - Ring::kMarkSize, bytes.data(), 4);
        const auto message = reader.peek(protocol_error);
        if (!message) continue;
        require(message.bytes.data() + message.bytes.size() <= reinterpret_cast<uint8_t*>(&ring + 1));
        reader.pop();
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    sdk_log().set_global_limit(&LevelRange::lower, DOCA_LOG_LEVEL_DISABLE);
    constexpr void (*kParsers[])(Bytes) = {fuzz_frame, fuzz_descriptor, fuzz_request, fuzz_ring};
    if (size > 0) kParsers[data[0] % std::size(kParsers)]({data + 1, size - 1});
    return 0;
}
