// SPDX-License-Identifier: Apache-2.0
#include "process.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "measure.hpp"

namespace softdpu::bench {
namespace {

constexpr int kPatienceSeconds = 60;

bool has_input(int fd, int milliseconds) {
    pollfd watched{.fd = fd, .events = POLLIN, .revents = 0};
    return ::poll(&watched, 1, milliseconds) > 0;
}

}  // namespace

int checked(long result, const char* call) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), call);
    return static_cast<int>(result);
}

int cpu_number(size_t which) {
    static const std::vector<int> cpus = [] {
        cpu_set_t allowed;
        checked(::sched_getaffinity(0, sizeof(allowed), &allowed), "sched_getaffinity");
        std::vector<int> found;
        for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
            if (CPU_ISSET(cpu, &allowed)) found.push_back(cpu);
        }
        return found;
    }();
    if (cpus.size() < 2) throw std::runtime_error("both ends poll, so this benchmark needs two CPUs");
    return cpus[which];
}

void pin(size_t which) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu_number(which), &one);
    checked(::sched_setaffinity(0, sizeof(one), &one), "sched_setaffinity");
}

double memory_kib() {
    std::ifstream file("/proc/self/smaps_rollup");
    double total = 0;
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with("Anonymous:") || line.starts_with("Pss_Shmem:")) total += std::stod(line.substr(10));
    }
    return total;
}

void check_patience(double& since) {
    if (since == 0) since = seconds_now();
    if (seconds_now() - since > kPatienceSeconds) throw std::runtime_error("the other end does not answer");
}

Child::Child(const std::function<void(const Child&)>& body) {
    int ends[2];
    checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "socketpair");
    std::fflush(nullptr);
    pid_ = checked(::fork(), "fork");
    line_ = ends[pid_ == 0 ? 1 : 0];
    ::close(ends[pid_ == 0 ? 0 : 1]);
    if (pid_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
        body(*this);
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
    }
    std::fflush(nullptr);
    ::_exit(0);
}

Child::~Child() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
    ::close(line_);
}

void Child::say(double number) const { checked(::send(line_, &number, sizeof(number), MSG_NOSIGNAL), "send"); }

bool Child::has_spoken() const { return has_input(line_, 0); }

double Child::hear() const {
    double number = 0;
    if (!has_input(line_, kPatienceSeconds * 1000) || ::recv(line_, &number, sizeof(number), 0) != sizeof(number))
        throw std::runtime_error("the other process failed");
    return number;
}

}  // namespace softdpu::bench
