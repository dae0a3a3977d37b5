// SPDX-License-Identifier: Apache-2.0
// A node's directory:
//
//     services/HASH        A socket for each name that is listened on.
//     lock                 Byte HASH is locked while that name changes hands.
//     processes/ID/self    Says who a process is, and is locked while it lives.
//     processes/ID/N       That process's records.
//
// A process may be killed at any moment. The next one to arrive clears up after it. A stopped process holds
// up only those who want the very name that it was taking.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::link {

using Json = nlohmann::ordered_json;

/// Thread-safe, and never destroyed.
class Directory {
public:
    /// The one that SOFTDPU_DIR names now. Makes it if need be, checks its owner, and enters this process in it.
    static Status current(Directory*& directory);

    const std::string& path() const { return path_; }

    /// NOT_FOUND, silently, if nobody listens.
    Status connect(std::string_view name, Socket& socket) const;
    /// The same in another node's directory, which this process does not enter.
    static Status connect_in(const std::string& path, std::string_view name, Socket& socket);
    /// ALREADY_EXIST if somebody listens.
    Status listen(std::string_view name, Socket& socket) const;
    /// Call this before closing the socket.
    void unlisten(std::string_view name) const;

    /// Each other live process, as {"pid", "program", "records": [...]}.
    Status census(Json& processes) const;

private:
    friend class Record;
    class NameLock;
    Status enter();
    void sweep() const;
    /// A path to `name` in the directory that is short, and that nobody can swap for another.
    std::string inside(std::string_view name) const;
    std::string socket_path(std::string_view name) const;

    std::string path_;
    FileDescriptor folder_;
    std::string own_;
    Socket alive_;
    pid_t pid_ = 0;
};

/// Something that `softdpu status` shows for as long as this object lives: an object with a "kind", and plain values.
class Record {
public:
    Record(const Directory& directory, const Json& facts);
    Record(const Record&) = delete;
    Record& operator=(const Record&) = delete;
    ~Record();

    void update(const Json& facts) const;

private:
    const Directory& directory_;
    std::string path_;
};

}  // namespace softdpu::link
