// SPDX-License-Identifier: Apache-2.0
// A node's directory:
//
//     services/HASH        A socket for each name that is listened on.
//     lock                 Byte HASH is locked while that name changes hands.
//     processes/ID/self    Says who a process is, and is locked while it lives.
//     processes/ID/N       That process's records.
//     gateways/ID          A link to each process that serves other machines.
//     links/NAME...        The frames between a function and its representor NAME.
//
// A process may be killed at any moment, and the next one to arrive cleans up after it. A stopped process blocks only
// those that want the very name that it was taking.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::link {

using Json = nlohmann::ordered_json;

/// This process's view of a node's directory. Thread-safe, and never destroyed.
class Directory {
public:
    /// Locks a name against all other locks on it, until it is destroyed or its process ends.
    class NameLock {
    public:
        NameLock(const Directory& directory, std::string_view name, Deadline deadline);

        /// 0 if the lock is held, and EAGAIN if another has it.
        int error = 0;

    private:
        PrivateDescriptor file_;
    };

    /// Opens the directory that SOFTDPU_DIR names now: makes it if need be, checks its owner, registers this process.
    static Status current(Directory*& directory);

    const std::string& path() const { return path_; }
    /// A path to `name` that is short enough for a socket, and that holds even if the directory is swapped.
    std::string path_of(std::string_view name) const;

    /// NOT_FOUND, silently, if nobody listens.
    Status connect(std::string_view name, Socket& socket) const;
    /// Connects in another node's directory, without registering there.
    static Status connect_in(const std::string& path, std::string_view name, Socket& socket);
    /// ALREADY_EXIST if somebody listens.
    Status listen(std::string_view name, Socket& socket) const;
    /// Call this before closing the socket.
    void unlisten(std::string_view name) const;

    /// Lists the other live processes, each as {"pid", "program", "records": [...]}.
    Status list_processes(Json& processes) const;
    /// Lists only those that have called `register_gateway`, and takes no time for the rest.
    Status list_gateways(Json& processes) const;
    Status register_gateway() const;

private:
    friend class StatusRecord;
    Status register_process();
    void remove_dead_processes(std::string_view index) const;
    /// `index` is "processes" or "gateways".
    Status list(std::string_view index, Json& processes) const;
    std::string socket_path(std::string_view name) const;

    std::string path_;
    FileDescriptor folder_;
    std::string own_;
    Socket alive_;
    pid_t pid_ = 0;
};

/// An entry that `softdpu status` shows while this object lives: a JSON object with a "kind", and plain values.
class StatusRecord {
public:
    StatusRecord(const Directory& directory, const Json& fields);
    StatusRecord(const StatusRecord&) = delete;
    StatusRecord& operator=(const StatusRecord&) = delete;
    ~StatusRecord();

    void update(const Json& fields) const;

private:
    const Directory& directory_;
    std::string path_;
};

}  // namespace softdpu::link
