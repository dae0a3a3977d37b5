// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/run_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/base/log.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/text.hpp"
#include "runtime/diag/options.hpp"

namespace softdpu::diag {
namespace {

/// Higher than the descriptors that shell scripts use, since the library is also preloaded into shells.
constexpr int kMinDescriptor = 100;
constexpr std::string_view kEmptyArray = "[]\n";
/// How long to wait for the append lock, whose holder may have been stopped in the middle of a line.
constexpr std::chrono::seconds kAppendLockTimeout{1};

/// The offsets of the two byte-range locks. flock is not used for either, because on NFS it would cover both.
enum class LockByte { kWriters, kAppend };

bool set_lock(int file, int command, short type, LockByte which) {
    struct flock range{};
    range.l_type = type;
    range.l_start = static_cast<off_t>(which);
    range.l_len = 1;
    return ::fcntl(file, command, &range) == 0;
}

/// Appends an element to a JSON array by overwriting its closing bracket. Restores the bracket on failure.
bool add_before_bracket(int file, std::string_view line) {
    const off_t bracket = ::lseek(file, -2, SEEK_END);
    const bool is_first = bracket < 2;
    const off_t start = is_first ? ::lseek(file, 0, SEEK_SET) : bracket;
    line.remove_suffix(2);
    const bool written = write_all(file, fmt::format("{}\n{}]\n", is_first ? '[' : ',', line));
    if (const int cause = errno; !written && ::ftruncate(file, bracket + 2) == 0) {
        ::lseek(file, start, SEEK_SET);
        write_all(file, is_first ? kEmptyArray : "]\n");
        errno = cause;
    }
    return written;
}

bool has_in_environment(const std::string& pid, const std::string& assignment) {
    std::ifstream variables("/proc/" + pid + "/environ");
    for (std::string variable; std::getline(variables, variable, '\0');) {
        if (variable == assignment) return true;
    }
    return false;
}

/// The start time of the oldest ancestor that has `assignment` (NAME=VALUE) in its environment, as all processes
/// between it and this one do. Nothing if the parent lacks it.
std::optional<std::chrono::system_clock::time_point> start_of_ancestor_with(const std::string& assignment) {
    // Fields of /proc/PID/stat, counted from the one after the program's name.
    constexpr size_t kParentField = 1;
    constexpr size_t kStartField = 19;
    std::optional<uint64_t> ticks;
    for (std::string pid = std::to_string(::getppid()); has_in_environment(pid, assignment);) {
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

}  // namespace

Status RunFile::fail_unwritable() const {
    return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, which cannot be written: {}", setting_.variable, quote(path_),
                errno_text());
}

bool RunFile::open_path() {
    struct stat info{};
    // A shared lock needs the right to read, but a pipe's writer must not be its reader too.
    const int mode = ::stat(absolute_path_.c_str(), &info) != 0 || S_ISREG(info.st_mode) ? O_RDWR : O_WRONLY;
    file_.reset(::open(absolute_path_.c_str(), mode | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
    // A write of nothing finds devices that take no bytes.
    if (!file_ || ::fstat(file_.get(), &info) != 0 || ::write(file_.get(), "", 0) < 0) return false;
    identity_ = {info.st_dev, info.st_ino};
    is_regular_ = S_ISREG(info.st_mode);
    // O_NONBLOCK only kept the open from waiting for a pipe's reader.
    ::fcntl(file_.get(), F_SETFL, has_closing_bracket() ? 0 : O_APPEND);
    if (const int moved = ::fcntl(file_.get(), F_DUPFD_CLOEXEC, kMinDescriptor); moved >= 0) file_.reset(moved);
    return true;
}

/// A daemon closes descriptors that it does not know, and the number may then be one of its own files.
bool RunFile::is_still_ours() const {
    struct stat info{};
    return ::fstat(file_.get(), &info) == 0 && identity_ == std::pair(info.st_dev, info.st_ino);
}

Status RunFile::open() {
    SOFTDPU_TRY(setting_.read(path_));
    file_ = {};
    if (path_.empty()) return DOCA_SUCCESS;
    std::error_code ignored;
    absolute_path_ = std::filesystem::absolute(path_, ignored);
    if (char start[4]{}; std::filesystem::is_regular_file(path_, ignored) &&
                         std::ifstream(path_).read(start, sizeof(start)) &&
                         (std::string_view(start, 4) == "\177ELF" || std::string_view(start, 2) == "#!")) {
        return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, which is a program and would be overwritten",
                    setting_.variable, quote(path_));
    }
    if (!open_path()) return fail_unwritable();
    const char* begun = std::getenv(marker().c_str());
    run_begun_ = begun != nullptr && begun == path_;
    return DOCA_SUCCESS;
}

/// The lock belongs to the process, so a forked child does not share it. Succeeds on a file system without locks.
bool RunFile::take_append_lock() {
    const auto deadline = RunClock::now() + kAppendLockTimeout;
    while (!set_lock(file_.get(), F_SETLK, F_WRLCK, LockByte::kAppend) && (errno == EAGAIN || errno == EACCES)) {
        if (lock_timed_out_) return false;
        lock_timed_out_ = RunClock::now() > deadline;
        std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    lock_timed_out_ = false;
    return true;
}

/// Each writer holds a shared lock, so a process that gets the exclusive one is the only writer, apart from its forks.
bool RunFile::join(bool may_empty) {
    const int file = file_.get();
    bool written = true;
    if (is_regular_ ? set_lock(file, F_OFD_SETLK, F_WRLCK, LockByte::kWriters) && take_append_lock()
                    : ::flock(file, LOCK_EX | LOCK_NB) == 0) {
        struct stat info{};
        ::fstat(file, &info);
        const bool emptied = may_empty && is_regular_ && ::ftruncate(file, 0) == 0;
        if (form_ == Form::kJsonArray && (emptied || (info.st_size == 0 && (may_empty || is_regular_)))) {
            ::lseek(file, 0, SEEK_SET);
            written = write_all(file, is_regular_ ? kEmptyArray : "[\n");
        }
        set_lock(file, F_SETLK, F_UNLCK, LockByte::kAppend);
    }
    if (is_regular_) {
        set_lock(file, F_OFD_SETLKW, F_RDLCK, LockByte::kWriters);
    } else {
        ::flock(file, LOCK_SH);
    }
    joined_ = true;
    return written;
}

Status RunFile::begin_run() {
    if (!file_) return DOCA_SUCCESS;
    if (!join(!run_begun_)) return fail_unwritable();
    run_begun_ = true;
    ::setenv(marker().c_str(), path_.c_str(), 1);
    return DOCA_SUCCESS;
}

bool RunFile::is_of_earlier_run() const {
    if (run_begun_) return false;
    const auto start = start_of_ancestor_with(fmt::format("{}={}", setting_.variable, path_));
    std::error_code ignored;
    return !start ||
           std::chrono::file_clock::to_sys(std::filesystem::last_write_time(absolute_path_, ignored)) < *start;
}

void RunFile::claim() {
    if (is_open() && is_regular_) add({});
}

bool RunFile::add_under_lock(std::string_view line) {
    if (!take_append_lock()) return add_to_side_file(line);
    const bool written = add_before_bracket(file_.get(), line);
    set_lock(file_.get(), F_SETLK, F_UNLCK, LockByte::kAppend);
    return written;
}

/// A writer that is stopped while it holds the append lock resumes at its old offset, so others must use a side file.
bool RunFile::add_to_side_file(std::string_view line) {
    const std::string path = fmt::format("{}.{}", absolute_path_, ::getpid());
    const bool is_new = std::exchange(side_file_pid_, ::getpid()) != ::getpid();
    if (is_new) warn("while another writer of {} is stopped, events go to {}", quote(path_), quote(path));
    const FileDescriptor file(
        ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | (is_new ? O_TRUNC : 0), 0666));
    return file && add_before_bracket(file.get(), line);
}

void RunFile::add(std::string_view line) {
    if (!is_open()) return;
    const int saved_errno = errno;
    const auto held = lock();
    if (failed_) return;
    if (!is_still_ours()) {
        file_.release();
        run_begun_ |= std::exchange(joined_, false);
        failed_ = !open_path();
    }
    failed_ = failed_ || (!joined_ && !join(is_of_earlier_run()));
    if (!failed_ && !line.empty())
        failed_ = !(has_closing_bracket() ? add_under_lock(line) : write_all(file_.get(), line));
    if (failed_) warn("{} ends here, since {} cannot be written: {}", setting_.variable, quote(path_), errno_text());
    errno = saved_errno;
}

RunFile& trace_file() {
    static auto& file = *new RunFile(settings::kTrace, RunFile::Form::kJsonArray);
    return file;
}

RunFile& findings_file() {
    static auto& file = *new RunFile(settings::kCheckJson, RunFile::Form::kLines);
    return file;
}

}  // namespace softdpu::diag
