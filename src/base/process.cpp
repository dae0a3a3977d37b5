// SPDX-License-Identifier: Apache-2.0
#include "base/process.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>

namespace softdpu {

std::vector<char*> as_argv(const std::vector<std::string>& words) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
    argv.push_back(nullptr);
    return argv;
}

std::string describe_end(int status) {
    if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
    const char* name = ::sigabbrev_np(WTERMSIG(status));
    return fmt::format("was ended by SIG{}", name != nullptr ? name : "RT");
}

std::filesystem::path runtime_folder() {
    static const char kInside = 0;
    Dl_info runtime{};
    ::dladdr(&kInside, &runtime);
    return std::filesystem::weakly_canonical(runtime.dli_fname).parent_path();
}

}  // namespace softdpu
