// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/text.hpp"
#include "tools/flow_dpa_perf/check.hpp"

namespace softdpu::dpa_perf {
namespace {

namespace fs = std::filesystem;

FileDescriptor create_file(const std::string& path) {
    return FileDescriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

bool is_standard_output(const fs::path& path) {
    struct stat file{};
    struct stat output{};
    return ::stat(path.c_str(), &file) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 && file.st_dev == output.st_dev &&
           file.st_ino == output.st_ino;
}

}  // namespace

OutputFile::OutputFile(const char* flag, const std::string& path)
    : title_(fmt::format("the {} file {}", flag, quote(path))), path_(path) {
    const auto bad_path = [&](int code) { return Error(kBadInput, "cannot write {}: {}", title_, errno_text(code)); };
    std::error_code error;
    const fs::file_status status = fs::status(path_, error);
    if (path.empty() || !fs::status_known(status)) throw bad_path(path.empty() ? ENOENT : error.value());
    if (fs::is_directory(status) || !path_.has_filename()) throw bad_path(EISDIR);
    if (fs::exists(status) && !is_standard_output(path_) && ::access(path.c_str(), W_OK) != 0) throw bad_path(errno);
    is_stream_ = fs::exists(status) && (!fs::is_regular_file(status) || is_standard_output(path_));
    if (is_stream_) return;
    path_ = fs::weakly_canonical(fs::absolute(path_));  // Replace a symbolic link's target, not the link.
    if (!create_file(draft_name())) throw bad_path(errno);
    ::unlink(draft_name().c_str());
}

std::string OutputFile::draft_name() const { return path_.parent_path() / fmt::format(".dpa_perf.{}", ::getpid()); }

bool OutputFile::would_replace(const std::string& other) const {
    std::error_code error;
    return !is_stream_ && path_ == fs::weakly_canonical(fs::absolute(other, error), error);
}

bool OutputFile::replace(std::string_view bytes) const {
    const FileDescriptor draft = create_file(draft_name());
    if (!draft) return false;
    if (struct stat old{}; ::stat(path_.c_str(), &old) == 0) ::fchmod(draft.get(), old.st_mode & 0777);
    if (write_all(draft.get(), bytes) && ::fsync(draft.get()) == 0 &&
        ::rename(draft_name().c_str(), path_.c_str()) == 0) {
        return true;
    }
    const int error = errno;
    ::unlink(draft_name().c_str());
    errno = error;
    return false;
}

void OutputFile::write(std::string_view bytes) const {
    FileDescriptor stream;
    if (is_stream_) {
        std::fflush(stdout);
        stream.reset(is_standard_output(path_) ? ::dup(STDOUT_FILENO) : ::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    }
    if (is_stream_ ? stream && write_all(stream.get(), bytes) : replace(bytes)) return;
    const std::string reason = errno_text();
    throw Error(DOCA_ERROR_IO_FAILED, "cannot write {}: {}", title_, reason);
}

}  // namespace softdpu::dpa_perf
