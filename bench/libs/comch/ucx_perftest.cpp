// SPDX-License-Identifier: Apache-2.0
// ucx_perftest listens on every address, so it runs in a network namespace that has only loopback.
#include "ucx_perftest.hpp"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <sstream>

#include "measure.hpp"
#include "process.hpp"

namespace softdpu::bench {
namespace {

void enter_private_network() {
    if (::unshare(CLONE_NEWNET) != 0) {
        const uid_t user = ::getuid();
        checked(::unshare(CLONE_NEWUSER | CLONE_NEWNET), "unshare");
        std::ofstream("/proc/self/uid_map") << fmt::format("{0} {0} 1", user);
    }
    ifreq request{};
    std::strcpy(request.ifr_name, "lo");
    request.ifr_flags = IFF_UP;
    checked(::ioctl(checked(::socket(AF_INET, SOCK_DGRAM, 0), "socket"), SIOCSIFFLAGS, &request),
            "bringing up loopback");
}

double run_perftest(const std::string& flags) {
    const std::string command = fmt::format(
        "timeout 30 ucx_perftest -c {} >/dev/null 2>&1 & "
        "for _ in $(seq 200); do grep -q ':3419 ' /proc/net/tcp && break; sleep 0.01; done; "  // Its port, 13337.
        "timeout 30 ucx_perftest 127.0.0.1 -c {} {} -f; wait",
        cpu_number(1), cpu_number(0), flags);
    FILE* output = ::popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): no user's text is in it.
    if (output == nullptr) return NAN;
    double seconds = NAN;
    for (char line[512]; std::fgets(line, sizeof(line), output) != nullptr;) {
        // Iterations, three latencies, two bandwidths, and the recent and overall messages a second.
        std::array<double, 8> row{};
        std::istringstream text(line + (std::strncmp(line, "Final:", 6) == 0 ? 6 : 0));
        for (double& number : row) text >> number;
        if (text) seconds = 1 / row.back();
    }
    ::pclose(output);
    return seconds;
}

}  // namespace

std::optional<double> ucx_perftest_seconds(const char* transports, const std::string& flags) {
    const Child child([&](const Child& parent) {
        enter_private_network();
        if (transports != nullptr) ::setenv("UCX_TLS", transports, 1);
        parent.say(run_perftest(flags));
    });
    try {
        const double seconds = child.hear();
        return std::isnan(seconds) ? std::nullopt : std::optional(seconds);
    } catch (const std::runtime_error&) {
        return std::nullopt;  // The child has said why.
    }
}

}  // namespace softdpu::bench
