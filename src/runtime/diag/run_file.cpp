// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/run_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/base/log.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/text.hpp"
#include "runtime/diag/options.hpp"
#include "runtime/diag/run_start.hpp"

namespace softdpu::diag {
namespace {

/// Above those that shell scripts name, since the library is also preloaded into shells.
constexpr int kLeastDescriptor = 100;
constexpr std::string_view kEmptyArray = "[]\n";
/// For a writer that was stopped in the middle of a line.
constexpr std::chrono::seconds kLongestTurn{1};

/// The bytes that stand for the two locks. flock would cover both on NFS.
enum class Lock { kWriters, kTurn };

bool set_lock(int file, int command, short type, Lock which) {
    struct flock range{};
    range.l_type = type;
    range.l_start = static_cast<off_t>(which);
    range.l_len = 1;
    return ::fcntl(file, command, &range) == 0;
}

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

}  // namespace

Status RunFile::fail_unwritable() const {
    return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, which cannot be written: {}", setting_.variable, quote(path_),
                errno_text());
}

bool RunFile::open_path() {
    struct stat facts{};
    // A shared lock needs the right to read, but a pipe's writer must not be its reader too.
    const int mode = ::stat(absolute_path_.c_str(), &facts) != 0 || S_ISREG(facts.st_mode) ? O_RDWR : O_WRONLY;
    file_.reset(::open(absolute_path_.c_str(), mode | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
    // A write of nothing finds devices that take no bytes.
    if (!file_ || ::fstat(file_.get(), &facts) != 0 || ::write(file_.get(), "", 0) < 0) return false;
    identity_ = {facts.st_dev, facts.st_ino};
    is_regular_ = S_ISREG(facts.st_mode);
    // Only the opening of a pipe that nobody reads was not to wait.
    ::fcntl(file_.get(), F_SETFL, is_kept_closed() ? 0 : O_APPEND);
    if (const int moved = ::fcntl(file_.get(), F_DUPFD_CLOEXEC, kLeastDescriptor); moved >= 0) file_.reset(moved);
    return true;
}

/// A daemon closes descriptors that it does not know, and the number may then be one of its own files.
bool RunFile::is_still_ours() const {
    struct stat facts{};
    return ::fstat(file_.get(), &facts) == 0 && identity_ == std::pair(facts.st_dev, facts.st_ino);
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

/// This lock is the process's, so a forked child does not share it. Without locks in the file system, it goes ahead.
bool RunFile::await_turn() {
    const auto deadline = RunClock::now() + kLongestTurn;
    while (!set_lock(file_.get(), F_SETLK, F_WRLCK, Lock::kTurn) && (errno == EAGAIN || errno == EACCES)) {
        if (held_up_) return false;
        held_up_ = RunClock::now() > deadline;
        std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    held_up_ = false;
    return true;
}

/// Each writer holds a shared lock, so whoever gets the exclusive one is alone, but for processes forked from it.
bool RunFile::join(bool may_empty) {
    const int file = file_.get();
    bool written = true;
    if (is_regular_ ? set_lock(file, F_OFD_SETLK, F_WRLCK, Lock::kWriters) && await_turn()
                    : ::flock(file, LOCK_EX | LOCK_NB) == 0) {
        struct stat facts{};
        ::fstat(file, &facts);
        const bool emptied = may_empty && is_regular_ && ::ftruncate(file, 0) == 0;
        if (form_ == Form::kJsonArray && (emptied || (facts.st_size == 0 && (may_empty || is_regular_)))) {
            ::lseek(file, 0, SEEK_SET);
            written = write_all(file, is_regular_ ? kEmptyArray : "[\n");
        }
        set_lock(file, F_SETLK, F_UNLCK, Lock::kTurn);
    }
    if (is_regular_) {
        set_lock(file, F_OFD_SETLKW, F_RDLCK, Lock::kWriters);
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

bool RunFile::add_in_turn(std::string_view line) {
    if (!await_turn()) return add_aside(line);
    const bool written = add_before_bracket(file_.get(), line);
    set_lock(file_.get(), F_SETLK, F_UNLCK, Lock::kTurn);
    return written;
}

/// A writer that is stopped in its turn will go on at its old offset, so nothing can be added meanwhile.
bool RunFile::add_aside(std::string_view line) {
    const std::string path = fmt::format("{}.{}", absolute_path_, ::getpid());
    const bool is_new = std::exchange(aside_pid_, ::getpid()) != ::getpid();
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
    if (!failed_ && !line.empty()) failed_ = !(is_kept_closed() ? add_in_turn(line) : write_all(file_.get(), line));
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
