// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/node/token.hpp"

#include <fmt/ranges.h>
#include <sys/random.h>

#include <cerrno>

#include "runtime/base/error.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::link {

Token random_token() {
    Token token;
    if (::getentropy(token.data(), token.size()) != 0) {
        throw system_failure("getentropy");
    }
    return token;
}

Token process_token() {
    static constinit ProcessMutex mutex;
    static constinit Token token{};
    static constinit int64_t made_at_depth = -1;
    const MutexLock lock(mutex);
    if (made_at_depth != fork_depth) token = random_token();
    made_at_depth = fork_depth;
    return token;
}

std::string hex(const Token& token) { return fmt::format("{:02x}", fmt::join(token, "")); }

}  // namespace softdpu::link
