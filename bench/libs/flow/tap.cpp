// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/tap.hpp"

#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "libs/flow/ours.hpp"

namespace softdpu::bench {

bool enter_network_namespace() {
    const uid_t user = geteuid();
    const gid_t group = getegid();
    if (unshare(CLONE_NEWNET) == 0) return true;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return false;
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << fmt::format("{0} {0} 1", user);
    std::ofstream("/proc/self/gid_map") << fmt::format("{0} {0} 1", group);
    return access("/dev/net/tun", R_OK | W_OK) == 0;
}

double seconds_per_tap_packet(std::span<const Tuple> tuples, const Traffic& traffic) {
    setenv("SOFTDPU_PORTS", "tap:in,tap:out", 1);
    Forwarder forwarder(tuples.size(), true);
    unsetenv("SOFTDPU_PORTS");
    forwarder.load(tuples);

    const int sender = socket(AF_PACKET, SOCK_RAW, 0);
    sockaddr_ll address{};
    address.sll_family = AF_PACKET;
    address.sll_ifindex = static_cast<int>(if_nametoindex("in"));
    if (bind(sender, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
        throw std::runtime_error("cannot bind to the TAP");

    uint64_t sent = 0;
    const auto await = [&](uint64_t in_flight) {
        const double deadline = seconds_now() + 10;
        while (forwarder.forwarded() + in_flight < sent) {
            if (seconds_now() > deadline) throw std::runtime_error("a TAP lost packets");
            std::this_thread::yield();
        }
    };
    Cursor cursor(traffic.packets());
    const Contender sending = [&](size_t bursts) {
        for (; bursts > 0; --bursts) {
            await(256);  // The TAP's queue holds more than this.
            for (const softdpu_flow_packet& packet : std::span(cursor.next(), kBurst)) {
                if (send(sender, packet.data, packet.length, 0) < 0) throw std::runtime_error("cannot send to the TAP");
            }
            sent += kBurst;
        }
        await(0);
    };
    const double seconds = race({sending}, 9, 0.1)[0];
    close(sender);
    return seconds / kBurst;
}

}  // namespace softdpu::bench
