// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/protocol/message.hpp"

#include "runtime/base/log.hpp"

namespace softdpu::urom {

const char* const kVersion = SOFTDPU_VERSION;

void throw_unexpected_message() { throw Error(DOCA_ERROR_IO_FAILED, "a message came out of turn"); }

MessageType MessageReader::type() {
    const uint64_t value = number();
    if (value < static_cast<uint64_t>(MessageType::kHello) || value > static_cast<uint64_t>(MessageType::kReady)) {
        throw Error(DOCA_ERROR_IO_FAILED, "a message is of no known kind");
    }
    return static_cast<MessageType>(value);
}

void MessageReader::expect(MessageType wanted) {
    if (type() != wanted) throw_unexpected_message();
}

Status MessageReader::refusal() {
    const Status given = status();
    return fail(given != DOCA_SUCCESS ? given : DOCA_ERROR_UNKNOWN, "{}", text());
}

}  // namespace softdpu::urom
