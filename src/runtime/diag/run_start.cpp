// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/run_start.hpp"

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "runtime/base/text.hpp"

namespace softdpu::diag {
namespace {

bool began_with(const std::string& pid, const std::string& assignment) {
    std::ifstream variables("/proc/" + pid + "/environ");
    for (std::string variable; std::getline(variables, variable, '\0');) {
        if (variable == assignment) return true;
    }
    return false;
}

}  // namespace

std::optional<std::chrono::system_clock::time_point> start_of_ancestor_with(const std::string& assignment) {
    // Fields of /proc/PID/stat, counted from the one after the program's name.
    constexpr size_t kParentField = 1;
    constexpr size_t kStartField = 19;
    std::optional<uint64_t> ticks;
    for (std::string pid = std::to_string(::getppid()); began_with(pid, assignment);) {
        std::string line;
        std::getline(std::ifstream("/proc/" + pid + "/stat"), line, '\0');
        const std::vector<std::string> fields = split(line.substr(line.rfind(')') + 1), " ");
        if (fields.size() <= kStartField) break;
        ticks = parse_unsigned(fields[kStartField]);
        pid = fields[kParentField];
    }
    if (!ticks) return std::nullopt;
    timespec uptime{};
    ::clock_gettime(CLOCK_BOOTTIME, &uptime);
    const auto boot = std::chrono::system_clock::now() - std::chrono::seconds(uptime.tv_sec) -
                      std::chrono::nanoseconds(uptime.tv_nsec);
    return boot + std::chrono::milliseconds(*ticks * 1000 / ::sysconf(_SC_CLK_TCK));
}

}  // namespace softdpu::diag
