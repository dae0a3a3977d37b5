// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/protocol/message.hpp"

#include <cstring>

#include "runtime/base/log.hpp"

namespace softdpu::urom {

const char* const kVersion = SOFTDPU_VERSION;

void throw_out_of_turn() { throw Malformed("a message came out of turn"); }

std::string_view Reader::take(uint64_t size) {
    if (size > rest_.size()) throw Malformed("a message is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
}

uint64_t Reader::number() {
    uint64_t value = 0;
    std::memcpy(&value, take(sizeof(value)).data(),
                sizeof(value));  // NOLINT(bugprone-suspicious-stringview-data-usage)
    return value;
}

Kind Reader::kind() {
    const uint64_t value = number();
    if (value < static_cast<uint64_t>(Kind::kHello) || value > static_cast<uint64_t>(Kind::kReady)) {
        throw Malformed("a message is of no known kind");
    }
    return static_cast<Kind>(value);
}

void Reader::expect(Kind wanted) {
    if (kind() != wanted) throw_out_of_turn();
}

Status Reader::status() {
    const uint64_t value = number();
    return value <= DOCA_ERROR_DEVICE_FATAL_ERROR ? static_cast<Status>(value) : DOCA_ERROR_UNKNOWN;
}

Status Reader::refusal() {
    const Status given = status();
    return fail(given != DOCA_SUCCESS ? given : DOCA_ERROR_UNKNOWN, "{}", text());
}

}  // namespace softdpu::urom
