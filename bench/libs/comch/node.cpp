// SPDX-License-Identifier: Apache-2.0
#include "node.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <random>

namespace softdpu::bench {

Node::Node() {
    const std::string key = std::filesystem::path(std::getenv("SOFTDPU_DIR")) / "key";
    std::random_device random;
    std::ofstream(key) << random() << ' ' << random() << ' ' << random() << ' ' << random();
    std::filesystem::permissions(key, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
    ::setenv("SOFTDPU_KEY_FILE", key.c_str(), 1);

    const std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("softdpu");
    int output[2];
    checked(::pipe(output), "pipe");
    process_.emplace([&](const Child&) {
        ::dup2(output[1], STDOUT_FILENO);
        checked(::execl(program.c_str(), "softdpu", "node", "--listen", "127.0.0.1:0", nullptr), "softdpu node");
    });
    ::close(output[1]);

    // Its first line ends with the address.
    std::array<char, 512> line{};
    pollfd watched{.fd = output[0], .events = POLLIN, .revents = 0};
    if (::poll(&watched, 1, 60'000) <= 0 || ::read(output[0], line.data(), line.size() - 1) <= 0)
        throw std::runtime_error("softdpu node did not start");
    const std::string_view text(line.data(), std::string_view(line.data()).find('\n'));
    address_ = text.substr(text.rfind(' ') + 1);
}

}  // namespace softdpu::bench
