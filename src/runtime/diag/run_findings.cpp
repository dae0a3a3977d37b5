// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/run_findings.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "runtime/base/error.hpp"
#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::diag {
namespace {

/// Lists the collectors' files, one path to a line. A record in such a file has a line with the rule, a line that
/// identifies the writer's stderr, the text of the finding, and a null byte.
constexpr const char* kCollectorsVariable = "SOFTDPU_INTERNAL_FINDINGS";

std::string collectors_now() {
    const char* list = std::getenv(kCollectorsVariable);
    return list != nullptr ? list : "";
}

/// The list as it was when the library loaded, since a program may clear its environment.
const std::string& inherited_collectors() {
    static const auto& list = *new std::string(collectors_now());
    return list;
}

[[gnu::constructor]] void remember_collectors() { inherited_collectors(); }

std::string stderr_identity() {
    struct stat info{};
    ::fstat(STDERR_FILENO, &info);
    return fmt::format("{}:{}", info.st_dev, info.st_ino);
}

/// A pid and not a flag, so that a forked child does not fail for its parent's findings.
constinit std::atomic<pid_t> process_with_findings{0};
constinit bool fails_on_findings = false;
constinit bool exits_with_success = false;
constinit bool checks_ended = false;

/// Both our exit handler and our destructor call this, and the later one acts. Their order depends on whether the
/// library was linked or loaded with dlopen.
void exit_if_findings() {
    if (!fails_on_findings || !exits_with_success || !checks_ended) return;
    if (process_with_findings != ::getpid() || run_collects_findings()) return;
    static_cast<void>(std::fflush(nullptr));
    write_all(STDERR_FILENO, "softdpu: the program fails for its findings, since SOFTDPU_CHECK is fail\n");
    ::_exit(kFindingsStatus);
}

void note_exit_status(int status, void* /*unused*/) {
    exits_with_success = status == 0;
    exit_if_findings();
}

}  // namespace

RunFindings::RunFindings() : outer_(collectors_now()) {
    const char* base = std::getenv("TMPDIR");
    const auto parent = std::filesystem::absolute(base != nullptr && *base != '\0' ? base : "/tmp");
    const auto error = [&] {
        return Error(DOCA_ERROR_IO_FAILED, "--check cannot make a file in {}: {}; set TMPDIR to another folder",
                     quote(parent.native()), errno_text());
    };
    std::string folder = parent / "softdpu-check-XXXXXX";
    if (::mkdtemp(folder.data()) == nullptr) throw error();
    std::string name = folder + "/XXXXXX";
    const FileDescriptor file(::mkostemp(name.data(), O_CLOEXEC));
    // A descendant that changes user must be able to write. Other users cannot list the folder to learn the name.
    if (!file || ::fchmod(file.get(), 0622) != 0 || ::chmod(folder.c_str(), 0711) != 0) throw error();
    path_ = name;
    ::setenv(kCollectorsVariable, fmt::format("{}\n{}", outer_, name).c_str(), 1);
}

RunFindings::~RunFindings() {
    ::setenv(kCollectorsVariable, outer_.c_str(), 1);
    std::error_code ignored;
    std::filesystem::remove_all(path_.parent_path(), ignored);
}

std::vector<RunFindings::Finding> RunFindings::read() const {
    std::ifstream file(path_);
    if (!file) {
        throw Error(DOCA_ERROR_IO_FAILED, "--check has no verdict, since {} cannot be read: {}", quote(path_.native()),
                    errno_text());
    }
    std::vector<Finding> findings;
    for (std::string record; std::getline(file, record, '\0');) {
        const size_t rule_end = record.find('\n');
        const size_t text_start = record.find('\n', rule_end + 1) + 1;
        if (text_start == 0) {
            findings.push_back(
                {"unrecorded", "softdpu: a process had a finding, and no descriptor or disk space to record it\n"});
        } else {
            findings.push_back({record.substr(0, rule_end), record.substr(text_start),
                                record.substr(rule_end + 1, text_start - rule_end - 2) == stderr_identity()});
        }
    }
    return findings;
}

bool run_collects_findings() {
    return std::ranges::any_of(split(inherited_collectors(), "\n"),
                               [](const std::string& path) { return ::access(path.c_str(), W_OK) == 0; });
}

void add_run_finding(std::string_view rule, std::string_view text) {
    process_with_findings = ::getpid();
    const std::string record = fmt::format("{}\n{}\n{}", rule, stderr_identity(), text) + '\0';
    for (const std::string& path : split(inherited_collectors(), "\n")) {
        const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW));
        if (file && write_all(file.get(), record)) continue;
        // An empty record needs neither a descriptor nor a block of the disk.
        if (struct stat info{}; ::stat(path.c_str(), &info) == 0 && info.st_size == 0)
            std::ignore = ::truncate(path.c_str(), 1);
    }
}

void set_fail_on_findings(bool wanted) {
    if (wanted && !fails_on_findings) ::on_exit(note_exit_status, nullptr);
    fails_on_findings = wanted;
}

void end_checks() {
    checks_ended = true;
    exit_if_findings();
}

}  // namespace softdpu::diag
