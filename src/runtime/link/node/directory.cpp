// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/node/directory.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "runtime/base/log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/node/hash.hpp"
#include "runtime/link/node/token.hpp"

namespace softdpu::link {
namespace {

namespace fs = std::filesystem;

/// Makes a Unix socket, and binds or connects it to `path`. Returns 0 or the error number.
int open_unix_socket(const std::string& path, Socket& socket, int (*call)(int, const sockaddr*, socklen_t)) {
    sockaddr_un address{AF_UNIX, {}};
    path.copy(address.sun_path, sizeof(address.sun_path) - 1);
    socket = Socket([] { return ::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
    return socket && call(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0 ? 0 : errno;
}

/// A process that has just been killed keeps its sockets until it next gets a CPU, and its successor may come first.
constexpr std::chrono::milliseconds kTimeToDie{500};

/// Removes the socket unless it is still live at the deadline. Returns 0 if it is gone, EADDRINUSE if it is live, or
/// else the error number.
int remove_if_stale(const std::string& path, Deadline deadline) {
    Socket probe;
    int error = open_unix_socket(path, probe, ::connect);
    while (error == 0 && RunClock::now() < deadline && await(probe.get(), POLLRDHUP, deadline))
        error = open_unix_socket(path, probe, ::connect);
    if (error == ECONNREFUSED) return ::unlink(path.c_str()) == 0 || errno == ENOENT ? 0 : errno;
    if (error == 0 || error == EAGAIN) return EADDRINUSE;
    return error == ENOENT ? 0 : error;
}

std::string text_of_record(const Json& fields) { return fields.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json read_record(const fs::path& path) {
    std::ifstream file(path);
    return Json::parse(file, nullptr, false);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
    std::error_code error;
    std::vector<fs::path> paths;
    for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator(); it.increment(error)) {
        paths.push_back(it->path());
    }
    std::ranges::sort(paths);
    return paths;
}

}  // namespace

Directory::NameLock::NameLock(const Directory& directory, std::string_view name, Deadline deadline)
    : file_([path = directory.path_of("lock")] { return ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600); }) {
    struct flock byte{};
    byte.l_type = F_WRLCK;
    byte.l_start = static_cast<off_t>(hash_of(name) >> 2);
    byte.l_len = 1;
    do {
        error = file_ && ::fcntl(file_.get(), F_OFD_SETLK, &byte) == 0 ? 0 : errno;
    } while (error == EAGAIN && RunClock::now() < deadline && ::usleep(200) <= 0);
}

/// This uses thread-self, since /proc/self has no descriptors once the main thread has ended.
std::string Directory::path_of(std::string_view name) const {
    return fmt::format("/proc/thread-self/fd/{}/{}", folder_.get(), name);
}

/// A name may hold any bytes, so the file is named after its hash. The first frame carries the name itself.
std::string Directory::socket_path(std::string_view name) const {
    return path_of(fmt::format("services/{:016x}", hash_of(name)));
}

Status Directory::current(Directory*& directory) {
    std::string path;
    SOFTDPU_TRY(settings::kDir.read(path));
    path = path.empty() ? fmt::format("/tmp/softdpu-{}", outer_user_id()) : fs::absolute(path).string();

    static constinit ProcessMutex mutex;
    const MutexLock lock(mutex);
    static auto& known = *new std::vector<Directory*>;
    for (Directory* candidate : known) {
        directory = candidate;
        if (candidate->path_ == path && candidate->pid_ == ::getpid() && ::access(candidate->own_.c_str(), F_OK) == 0) {
            return DOCA_SUCCESS;
        }
    }
    auto made = std::make_unique<Directory>();
    made->path_ = path;
    SOFTDPU_TRY(made->register_process());
    directory = known.emplace_back(made.release());
    return DOCA_SUCCESS;
}

Status Directory::register_process() {
    std::error_code ignored;
    const fs::path normal = (fs::path(path_) / "").lexically_normal().parent_path();
    fs::create_directories(normal.parent_path(), ignored);
    struct stat info{};
    struct stat link_info{};
    if (::mkdir(normal.c_str(), 0700) == 0 || errno == EEXIST) {
        folder_.reset(::open(normal.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    if (!folder_ || ::fstat(folder_.get(), &info) != 0 || ::lstat(normal.c_str(), &link_info) != 0) {
        const int error = errno;
        return fail(error == EACCES ? DOCA_ERROR_NOT_PERMITTED : DOCA_ERROR_OPERATING_SYSTEM,
                    "cannot use {} as the node's directory (SOFTDPU_DIR): {}", quote(path_), errno_text(error));
    }
    if (info.st_uid != ::geteuid() || link_info.st_uid != ::geteuid() || (info.st_mode & 022) != 0) {
        return fail(
            DOCA_ERROR_NOT_PERMITTED,
            "the node's directory {} has owner {} and mode {:o}; it must belong to user {}, and nobody else may "
            "write to it",
            quote(path_), link_info.st_uid, info.st_mode & 0777, ::geteuid());
    }

    for (const char* index : {"processes", "gateways"}) remove_dead_processes(index);
    pid_ = ::getpid();
    own_ = path_of("processes/" + hex(random_token()));
    const auto unwritable = [&] {
        const std::string reason = errno_text();
        fs::remove_all(own_, ignored);
        return fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot write to the node's directory {} (SOFTDPU_DIR): {}",
                    quote(path_), reason);
    };
    for (const std::string& folder : {path_of("services"), path_of("processes"), own_}) {
        if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) return unwritable();
    }
    // The file gets its name once it is locked, so that nobody takes this process for a dead one.
    const std::string draft = own_ + "/self.new";
    alive_ = PrivateDescriptor([&] { return ::open(draft.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600); });
    if (!alive_ || ::flock(alive_.get(), LOCK_EX) != 0 ||
        !write_all(alive_.get(), text_of_record({{"pid", pid_}, {"program", program_invocation_short_name}})) ||
        ::rename(draft.c_str(), (own_ + "/self").c_str()) != 0) {
        return unwritable();
    }
    return DOCA_SUCCESS;
}

Status Directory::register_gateway() const {
    const std::string id = fs::path(own_).filename();
    if ((::mkdir(path_of("gateways").c_str(), 0700) == 0 || errno == EEXIST) &&
        (::symlink(("../processes/" + id).c_str(), path_of("gateways/" + id).c_str()) == 0 || errno == EEXIST))
        return DOCA_SUCCESS;
    return fail_system("writing to the node's directory");
}

void Directory::remove_dead_processes(std::string_view index) const {
    for (const fs::path& process : entries_of(path_of(index))) {
        const FileDescriptor self(::open((process / "self").c_str(), O_RDONLY | O_CLOEXEC));
        // This removes only a link, whose process has been removed. A folder is of a process that is registering.
        if (!self && errno == ENOENT) ::unlink(process.c_str());
        if (!self || ::flock(self.get(), LOCK_SH | LOCK_NB) != 0) continue;
        for (const fs::path& path : entries_of(process)) {
            const Json record = read_record(path);
            if (record.is_object() && record.value("kind", Json()) == "service" && record["name"].is_string()) {
                const auto name = record["name"].get<std::string>();
                if (const NameLock lock(*this, name, {}); lock.error == 0) remove_if_stale(socket_path(name), {});
            }
        }
        std::error_code ignored;
        fs::remove_all(process, ignored);
    }
}

Status Directory::connect(std::string_view name, Socket& socket) const {
    const int error = open_unix_socket(socket_path(name), socket, ::connect);
    if (error == 0) return DOCA_SUCCESS;
    if (error == ENOENT || error == ECONNREFUSED) return DOCA_ERROR_NOT_FOUND;
    if (error == EAGAIN) return fail(DOCA_ERROR_AGAIN, "too many connections wait for the service {}", quote(name));
    return fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot connect to the service {}: {}", quote(name), errno_text(error));
}

Status Directory::connect_in(const std::string& path, std::string_view name, Socket& socket) {
    Directory other;
    other.folder_.reset(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (other.folder_) return other.connect(name, socket);
    return errno == EMFILE || errno == ENFILE ? fail_system("opening the peer's node") : DOCA_ERROR_NOT_FOUND;
}

Status Directory::listen(std::string_view name, Socket& socket) const {
    const NameLock lock(*this, name, deadline_after(std::chrono::seconds(5)));
    if (lock.error == EAGAIN)
        return fail(DOCA_ERROR_TIME_OUT, "a stopped process is about to serve {} on {}", quote(name), quote(path_));
    int error = lock.error != 0 ? lock.error : remove_if_stale(socket_path(name), deadline_after(kTimeToDie));
    if (error == EADDRINUSE) {
        return fail(DOCA_ERROR_ALREADY_EXIST, "a live process already serves {} on the node {}; see `softdpu status`",
                    quote(name), quote(path_));
    }
    if (error == 0) error = open_unix_socket(socket_path(name), socket, ::bind);
    if (error == 0 && ::listen(socket.get(), SOMAXCONN) != 0) error = errno;
    if (error == 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot serve {} on the node {}: {}", quote(name), quote(path_),
                errno_text(error));
}

void Directory::unlisten(std::string_view name) const {
    if (pid_ == ::getpid()) ::unlink(socket_path(name).c_str());
}

Status Directory::list_processes(Json& processes) const { return list("processes", processes); }

Status Directory::list_gateways(Json& processes) const { return list("gateways", processes); }

Status Directory::list(std::string_view index, Json& processes) const {
    // A listing that failed for want of descriptors would look like an empty node.
    SOFTDPU_TRY(require_descriptors(2, "reading the node's directory"));
    remove_dead_processes(index);
    processes = Json::array();
    for (const fs::path& folder : entries_of(path_of(index))) {
        Json process = read_record(folder / "self");
        if (folder == own_ || !process.is_object()) continue;
        process["records"] = Json::array();
        for (const fs::path& path : entries_of(folder)) {
            if (const Json record = read_record(path); record.contains("kind") && !path.has_extension()) {
                process["records"].push_back(record);
            }
        }
        processes.push_back(std::move(process));
    }
    return DOCA_SUCCESS;
}

StatusRecord::StatusRecord(const Directory& directory, const Json& fields) : directory_(directory) {
    static std::atomic<uint64_t> count{0};
    path_ = fmt::format("{}/{:010}", directory.own_, ++count);
    update(fields);
}

StatusRecord::~StatusRecord() {
    if (directory_.pid_ == ::getpid()) ::unlink(path_.c_str());
}

void StatusRecord::update(const Json& fields) const {
    const std::string draft = path_ + ".new";
    const FileDescriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (file && write_all(file.get(), text_of_record(fields)) && ::rename(draft.c_str(), path_.c_str()) == 0) return;
    // ENOENT is no fault: deleting the directory is how a user makes a new node.
    if (static std::atomic<bool> warned{false}; errno != ENOENT && !warned.exchange(true)) {
        const std::string reason = errno_text();
        warn("`softdpu status` will miss things: cannot write to {}: {}", quote(directory_.path()), reason);
    }
    ::unlink(draft.c_str());
}

}  // namespace softdpu::link
