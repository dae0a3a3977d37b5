// SPDX-License-Identifier: Apache-2.0
#include "services/urom/shared/user_daemon.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>

#include "libs/urom/protocol/shared_socket.hpp"
#include "services/urom/daemon/log.hpp"
#include "services/urom/daemon/node_daemon.hpp"

namespace softdpu::urom {
namespace {

/// Longer than a daemon gives its workers to close.
constexpr std::chrono::seconds kStopTimeout{5};
constexpr std::chrono::seconds kKillTimeout{1};
constexpr size_t kMaxReport = size_t{256} << 10;
constexpr size_t kMaxLine = 4096;
/// Bounds one step, so that a child that writes without pause starves no other.
constexpr int kReportsPerStep = 64;
constexpr size_t kLogBytesPerStep = 65536;

}  // namespace

const std::string& daemon_program() {
    static const std::string kPath = std::filesystem::read_symlink("/proc/self/exe");
    return kPath;
}

UserDaemon::UserDaemon(const UromDaemonOptions& options, const Credentials& credentials, const std::string& node_path)
    : user(credentials.user), user_name(credentials.user_name()), node(node_path) {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) throw system_failure("socketpair");
    socket_.reset(ends[0]);
    const FileDescriptor childs_socket(ends[1]);
    // A pipe, because with our own descriptor the user could truncate the log, or read our terminal.
    PipeEnds log = make_pipe();
    log_ = std::move(log.read_end);
    ::fcntl(log_.get(), F_SETFL, O_NONBLOCK);

    std::vector<std::string> command = options.node_flags();
    command.insert(command.begin(), daemon_program());
    SpawnOptions spawn = credentials.impersonate(command);
    spawn.descriptors.insert({{STDERR_FILENO, log.write_end.get()}, {kReportFd, childs_socket.get()}});
    const std::span folders(options.plugin_folders.begin(), options.plugin_folders.end() - 1);
    spawn.environment.insert({{"SOFTDPU_DIR", node},
                              {"UROM_PLUGIN_PATH", fmt::to_string(fmt::join(folders, ";"))},
                              {kStartedBySharedVariable, "1"}});
    process_.emplace(spawn);
}

UserDaemon::~UserDaemon() {
    process_->signal(SIGKILL);
    process_->detach();
}

void UserDaemon::stop() {
    if (std::exchange(stopping_, true)) return;
    ::shutdown(socket_.get(), SHUT_WR);
    deadline_ = link::deadline_after(kStopTimeout);
}

void UserDaemon::take_counters() {
    for (int count = 0; socket_ && count < kReportsPerStep; ++count) {
        const auto report = receive_packet(socket_.get(), kMaxReport);
        if (!report) return;
        if (report->empty()) return socket_.reset();
        try {
            counters_ = ServiceCounters::decode(*report);
            ready_ = true;
        } catch (const Error& error) {
            daemon_log(DOCA_LOG_LEVEL_WARNING, "process {} sent bad counters: {}", pid(), error.what());
            socket_.reset();
            stop();
        }
    }
}

void UserDaemon::relay_line() {
    write_all(STDERR_FILENO, fmt::format("[{}] {}\n", user_name, line_));
    if (!ready_ && (last_error_.empty() || line_.find("[ERR]") != std::string::npos)) last_error_ = line_;
    line_.clear();
}

void UserDaemon::relay_log() {
    std::array<char, kLogBytesPerStep> bytes;
    const ssize_t count = log_ ? ::read(log_.get(), bytes.data(), bytes.size()) : 0;
    if (count == 0) log_.reset();
    for (const unsigned char byte : std::string_view(bytes.data(), std::max<ssize_t>(count, 0))) {
        // A control character could hide the user's name in front of the line.
        const bool is_control = (byte < ' ' && byte != '\t') || byte == 0x7f;
        if (byte != '\n')
            line_ += is_control ? fmt::format("\\x{:02x}", byte) : std::string(1, static_cast<char>(byte));
        if (byte == '\n' || line_.size() >= kMaxLine) relay_line();
    }
    if ((end_ || !log_) && !line_.empty()) relay_line();
}

void UserDaemon::step() {
    end_ = process_->try_wait();  // First, so that all that it wrote is read below.
    take_counters();
    relay_log();
    if (end_ || RunClock::now() < deadline_ || std::exchange(killed_, true)) return;
    process_->signal(SIGKILL);
    deadline_ = link::deadline_after(kKillTimeout);
}

void UserDaemon::arm(EventWait& wait) const {
    wait.watch(socket_.get());
    wait.watch(log_.get());
    if (!is_overdue()) wait.wake_at(deadline_);
}

}  // namespace softdpu::urom
