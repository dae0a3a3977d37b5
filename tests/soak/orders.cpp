// SPDX-License-Identifier: Apache-2.0
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "soak/load.hpp"

namespace softdpu::test {
namespace {

[[noreturn]] void leave(bool cleans_up) {
    if (cleans_up) throw Departure();
    std::exit(0);
}

void fork_and_wait(bool cleans_up) {
    constexpr unsigned kChildsSeconds = 30;
    const pid_t child = ::fork();
    if (child == 0) {
        ::alarm(kChildsSeconds);
        leave(cleans_up);
    }
    if (int status = -1; ::waitpid(child, &status, 0) != child || status != 0)
        throw std::runtime_error("a forked child ended with the wait status " + std::to_string(status));
}

[[noreturn]] void begin_again() {
    std::ifstream command("/proc/self/cmdline");
    std::array<std::string, 3> words;
    for (std::string& word : words) std::getline(command, word, '\0');
    command.close();
    ::execl(words[0].c_str(), words[0].c_str(), words[1].c_str(), words[2].c_str(), nullptr);
    throw std::runtime_error("exec failed");
}

}  // namespace

void obey_orders() {
    char order = 0;
    if (!readable(STDIN_FILENO, 0) || ::read(STDIN_FILENO, &order, 1) != 1) return;
    if (order == 'f' || order == 'F') fork_and_wait(order == 'F');
    if (order == 'x' || order == 'X') leave(order == 'X');
    if (order == 'e') begin_again();
}

void progress_gently(const Bench& bench, const std::function<bool()>& done) {
    bench.progress_until([&] { return done() || (obey_orders(), ::usleep(200), false); });
}

}  // namespace softdpu::test
