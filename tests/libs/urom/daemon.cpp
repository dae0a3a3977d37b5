// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/daemon.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <fstream>
#include <thread>

namespace softdpu::test {
namespace {

std::string content_of(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

}  // namespace

void eventually(const std::function<bool()>& condition, Where where) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) ok(DOCA_ERROR_TIME_OUT, where);
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

bool has_ended(pid_t pid) {
    const std::string stat = content_of("/proc/" + std::to_string(pid) + "/stat");
    return stat.empty() || stat.find(") Z ") != std::string::npos;
}

Daemon::Daemon(std::vector<std::string> flags, const std::string& plugin_path) {
    take_log();  // An earlier test's, if all run in one process.
    const ScopedVariable path("UROM_PLUGIN_PATH", plugin_path);
    const std::string output = folder_.write("log", "");
    flags.insert(flags.begin(), SOFTDPU_UROM_DAEMON);
    std::vector<char*> argv(flags.size() + 1);
    std::ranges::transform(flags, argv.begin(), [](std::string& flag) { return flag.data(); });
    pid_ = ::fork();
    if (pid_ == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::dup2(::dup2(::open(output.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDOUT_FILENO), STDERR_FILENO);
        ::execv(argv[0], argv.data());
        ::_exit(127);
    }
    eventually([&] { return has_ended(pid_) || log().find("ready\n") != std::string::npos; });
    if (has_ended(pid_)) throw std::runtime_error("the daemon did not start: " + log());
}

Daemon::~Daemon() {
    if (pid_ != 0) {
        EXPECT_EQ(end(SIGTERM), 0);
    }
    EXPECT_THAT(log(), testing::Not(testing::ContainsRegex("Sanitizer|runtime error")));
    if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) std::cerr << "The daemon's log:\n" << log();
}

int Daemon::end(int signal) {
    ::kill(pid_, signal);
    for (int turns = 0; turns < 10000 && !has_ended(pid_); ++turns) ::usleep(2000);
    ::kill(pid_, SIGKILL);
    int status = 0;
    ::waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
}

std::string Daemon::log() const { return content_of(folder_.path() / "log"); }

}  // namespace softdpu::test
