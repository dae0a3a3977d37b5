// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/process.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

namespace softdpu {

std::vector<char*> as_argv(const std::vector<std::string>& words) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
    argv.push_back(nullptr);
    return argv;
}

std::string describe_end(int status) {
    if (status == kUnknownWaitStatus) return "ended";
    if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
    const char* name = ::sigabbrev_np(WTERMSIG(status));
    return fmt::format("was ended by SIG{}", name != nullptr ? name : "RT");
}

std::filesystem::path find_program(const std::string& program) {
    if (program.find('/') != std::string::npos) return program;
    const char* folders = std::getenv("PATH");
    std::istringstream list(folders != nullptr ? folders : "/bin:/usr/bin");
    for (std::string folder; std::getline(list, folder, ':');) {
        std::filesystem::path path = std::filesystem::path(folder) / program;
        if (::access(path.c_str(), X_OK) == 0) return path;
    }
    return {};
}

sigset_t block_signals(std::initializer_list<int> numbers) {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : numbers) sigaddset(&set, number);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    return set;
}

uid_t outer_user_id() {
    const uid_t own = ::geteuid();
    std::ifstream map("/proc/thread-self/uid_map");
    for (uid_t inside = 0, outside = 0, count = 0; map >> inside >> outside >> count;) {
        if (own >= inside && own - inside < count) return outside + (own - inside);
    }
    return own;
}

std::filesystem::path runtime_folder() {
    static const char kInside = 0;
    Dl_info runtime{};
    ::dladdr(&kInside, &runtime);
    return std::filesystem::weakly_canonical(runtime.dli_fname).parent_path();
}

}  // namespace softdpu
