// SPDX-License-Identifier: Apache-2.0
// link_probe listen|sink|connect|flood NAME: makes one connection, and prints how it opens and how it ends. `flood`
// connects and sends zeros without end. `sink` listens and reads; `listen` never reads.
#include <fmt/format.h>
#include <unistd.h>

#include "runtime/link/channel/channel.hpp"

using namespace softdpu;
using namespace softdpu::link;

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    ::alarm(60);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    const std::string_view role = argv[1];
    Poller poller;
    std::unique_ptr<Listener> listener;
    std::unique_ptr<Channel> channel;
    const bool listens = role == "listen" || role == "sink";
    Status status = listens ? Listener::listen(argv[2], listener) : Channel::connect(argv[2], channel);
    fmt::print("{}\n", status_name(status));
    if (status != DOCA_SUCCESS) return 1;
    if (listener != nullptr) poller.add(*listener);
    while (channel == nullptr && (channel = listener->accept()) == nullptr) poller.wait(std::chrono::minutes(1));
    listener.reset();

    poller.add(*channel);
    while ((status = channel->status()) == DOCA_ERROR_CONNECTION_INPROGRESS) poller.wait(std::chrono::minutes(1));
    fmt::print("{} {}\n", status_name(status), channel->transport());
    for (const std::array<uint8_t, 4096> filler{}; !channel->peer_gone(); poller.wait(std::chrono::minutes(1))) {
        while (role == "flood" && channel->send(filler) == DOCA_SUCCESS) {
        }
        while (channel->peek() && role == "sink") channel->pop();
        if (channel->peer_gone()) break;
    }
    for (; (status = channel->status()) == DOCA_SUCCESS; channel->pop()) channel->peek();
    fmt::print("{}\n", status_name(status));
    return 0;
}
