// SPDX-License-Identifier: Apache-2.0
#include "services/urom/shared/group_listener.hpp"

#include <sys/stat.h>

#include "libs/urom/protocol/shared_socket.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/settings.hpp"

namespace softdpu::urom {

namespace fs = std::filesystem;

GroupListener::GroupListener() {
    std::ignore = settings::kUromSocket.read(path_);  // Any text is a path.
    path_ = fs::absolute(path_);
    link::Socket probe;
    std::error_code ignored;
    int error = open_packet_socket(path_, ::connect, probe);
    if (error == 0 || error == EAGAIN)
        throw Error(DOCA_ERROR_ALREADY_EXIST, "a shared daemon listens at {} already", quote(path_));
    if (error == ECONNREFUSED && fs::is_socket(fs::symlink_status(path_, ignored))) ::unlink(path_.c_str());

    const mode_t mask = ::umask(022);
    fs::create_directories(fs::path(path_).parent_path(), ignored);
    ::umask(0111);
    error = open_packet_socket(path_, ::bind, socket_);
    ::umask(mask);
    if (error == 0 && ::listen(socket_.get(), SOMAXCONN) != 0) error = errno;
    if (error != 0) throw system_failure("cannot listen at " + quote(path_) + " (SOFTDPU_UROM_SOCKET)", error);
}

GroupListener::~GroupListener() { ::unlink(path_.c_str()); }

link::Socket GroupListener::accept() {
    link::Socket caller = link::accept_from(socket_);
    lacks_descriptors_ = !caller && (errno == EMFILE || errno == ENFILE);
    return caller;
}

void GroupListener::arm(EventWait& wait) const {
    // A caller that cannot be accepted would end every sleep at once.
    lacks_descriptors_ ? wait.wake_at(link::deadline_after(std::chrono::milliseconds(100))) : wait.watch(socket_.get());
}

}  // namespace softdpu::urom
