// SPDX-License-Identifier: Apache-2.0
// The messages between a host, the daemon and a worker process. Each begins with its MessageType. A field is an 8-byte
// number, or a string with such a number as its length.
#pragma once

#include <doca_urom_plugin.h>

#include <string>
#include <string_view>

#include "runtime/base/wire.hpp"
#include "runtime/link/channel/channel.hpp"

namespace softdpu::urom {

/// softdpu's version. A host pairs only with a daemon of the same version, so any release may change the messages.
extern const char* const kVersion;

inline constexpr const char* kComchName = "doca_urom";
/// Where a paired host asks the daemon for workers.
inline constexpr std::string_view kLeaseAddress = "urom/daemon";

inline constexpr size_t kCommandHeaderSize = offsetof(urom_worker_cmd, plugin_cmd);
inline constexpr size_t kNotifyHeaderSize = offsetof(urom_worker_notify, plugin_notif);
/// The size of a command or a notification, including its header.
inline constexpr size_t kMinMessageSize = 64;
inline constexpr size_t kDefaultMessageSize = 4096;
inline constexpr size_t kMaxMessageSize = 65536;
/// The low bits of `urom_context` are a task's slot, and the others count submissions.
inline constexpr uint64_t kMaxSlots = 65536;
inline constexpr uint64_t kNoGroup = UINT64_MAX;

enum class MessageType : uint8_t {
    // Over Comch. The first two detect a version mismatch, so their values and fields must never change.
    kHello = 1,    ///< Version, maximum workers, maximum message size or 0.
    kRefusal = 2,  ///< Status, reason. Any request may get this.
    kPlugin,       ///< Id, version, name.
    kHelloReply,   ///< Ticket, largest message, queue depth, CPUs.
    kGroupQuery,   ///< Group.
    kGroupReply,   ///< Ids, to the end.

    // Between a worker context and the daemon, which closes the connection when the lease ends.
    kLease,    ///< Ticket, id, group, plugins, CPUs (a text with a '1' or '0' for each); variables, to the end.
    kGranted,  ///< Id, the name that the process listens on.
    kRelease,
    kExited,  ///< How the process ended.

    // Between a host and a worker process. A connection carries either commands or one domain.
    kAttach,        ///< Ticket, largest message.
    kCommand,       ///< A CommandHead, and the plugin's bytes.
    kNotification,  ///< A NotificationHead, and the plugin's bytes.
    kQueueReport,   ///< The submissions refused since the last report, and the most commands in flight so far.
    kCutFabric,     ///< The host's urom.fabric fault has struck.
    kStray,         ///< Describes a notification for which no command waited.
    kJoin,          ///< Ticket.
    kAddress,       ///< A plugin's name and address. kDone follows the last.
    kTablePart,     ///< The next bytes of the domain table. kDone follows the last, and acknowledges it.
    kDone,
    kLeave,

    kReady,  ///< From a new process to the daemon: the name that it listens on, or a plugin's version.
};

struct CommandHead {
    uint64_t type = static_cast<uint64_t>(MessageType::kCommand);
    uint64_t plugin = 0;
    uint64_t context = 0;
};

struct NotificationHead {
    uint64_t type = static_cast<uint64_t>(MessageType::kNotification);
    uint64_t context = 0;
    uint64_t status = 0;
    uint64_t length = 0;  ///< As the plugin stated it.
};

inline void put(std::string& message, uint64_t number) { WireWriter(message).put(number); }
inline void put(std::string& message, std::string_view text) { WireWriter(message).put_text(text); }

template <class... Fields>
std::string message(MessageType type, const Fields&... fields) {
    std::string bytes;
    put(bytes, static_cast<uint64_t>(type));
    (put(bytes, fields), ...);
    return bytes;
}

inline std::string refusal(Status status, std::string_view reason) {
    return message(MessageType::kRefusal, status, reason);
}

/// A value that DOCA does not define becomes UNKNOWN.
inline Status known_status(uint64_t value) {
    return value <= DOCA_ERROR_DEVICE_FATAL_ERROR ? static_cast<Status>(value) : DOCA_ERROR_UNKNOWN;
}

/// Reads a message's fields. A malformed message throws an Error with IO_FAILED.
class MessageReader : public WireReader {
public:
    using WireReader::WireReader;

    MessageType type();
    void expect(MessageType wanted);
    uint64_t number() { return get<uint64_t>(); }
    std::string_view text() { return get_text(); }
    Status status() { return known_status(number()); }
    /// Logs the rest of a kRefusal, and gives its status.
    Status refusal();
};

[[noreturn]] void throw_unexpected_message();

}  // namespace softdpu::urom
