// SPDX-License-Identifier: Apache-2.0
// The messages between a host, the daemon and a worker process. Each begins with its kind. The fields are numbers of
// 8 bytes, and texts, which are a number and that many bytes.
#pragma once

#include <doca_urom_plugin.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "runtime/base/wire.hpp"
#include "runtime/link/channel/channel.hpp"

namespace softdpu::urom {

/// softdpu's. A host and a daemon pair only if theirs are equal, so the messages may change with any release.
extern const char* const kVersion;

inline constexpr const char* kComchName = "doca_urom";
/// Where a paired host asks the daemon for workers.
inline constexpr std::string_view kLeaseName = "urom/daemon";

inline constexpr size_t kCommandHeader = offsetof(urom_worker_cmd, plugin_cmd);
inline constexpr size_t kNotifyHeader = offsetof(urom_worker_notify, plugin_notif);
/// Of a command or a notification, with its header.
inline constexpr size_t kSmallestMessage = 64;
inline constexpr size_t kUsualMessage = 4096;
inline constexpr size_t kLargestMessage = 65536;
/// The low bits of `urom_context` are a task's slot, and the others count submissions.
inline constexpr uint64_t kMaxSlots = 65536;
inline constexpr uint64_t kNoGroup = UINT64_MAX;

enum class Kind : uint8_t {
    // Over Comch. No version may change the first two, or their fields: they are how versions find that they differ.
    kHello = 1,    ///< Version; then the most workers, and the largest message or 0.
    kRefusal = 2,  ///< Status, reason. Any request may get this.
    kPlugin,       ///< Id, version, name.
    kWelcome,      ///< Ticket, largest message, queue depth, CPUs.
    kAskGroup,     ///< Group.
    kGroup,        ///< Ids, to the end.

    // Between a host's worker and the daemon, which closes the line when the lease is over.
    kLease,    ///< Ticket, id, group, plugins, CPUs (a text with a '1' or '0' for each); variables, to the end.
    kGranted,  ///< Id, the name that the process listens on.
    kRelease,
    kEnded,  ///< How the process ended.

    // Between a host and a worker process. A line is for commands or for one domain.
    kAttach,        ///< Ticket, largest message.
    kCommand,       ///< A CommandHead, and the plugin's bytes.
    kNotification,  ///< A NotificationHead, and the plugin's bytes.
    kJoin,          ///< Ticket.
    kAddress,       ///< A plugin's name and address. kDone follows the last.
    kRosterPart,    ///< The next bytes of the roster. kDone follows the last, and answers it.
    kDone,
    kLeave,

    kReady,  ///< From a new process to the daemon: the name that it listens on, or a plugin's version.
};

struct CommandHead {
    uint64_t kind = static_cast<uint64_t>(Kind::kCommand);
    uint64_t plugin = 0;
    uint64_t context = 0;
};

struct NotificationHead {
    uint64_t kind = static_cast<uint64_t>(Kind::kNotification);
    uint64_t context = 0;
    uint64_t status = 0;
    uint64_t length = 0;  ///< As the plugin stated it.
};

/// Why a request cannot be met. It goes back as a kRefusal.
struct Refusal : std::runtime_error {
    Refusal(Status code, const std::string& reason) : std::runtime_error(reason), status(code) {}
    Status status;
};

inline void put(std::string& message, uint64_t number) { WireWriter(message).put(number); }
inline void put(std::string& message, std::string_view text) { WireWriter(message).put_text(text); }

template <class... Fields>
std::string message(Kind kind, const Fields&... fields) {
    std::string bytes;
    put(bytes, static_cast<uint64_t>(kind));
    (put(bytes, fields), ...);
    return bytes;
}

inline std::string refusal(Status status, std::string_view reason) { return message(Kind::kRefusal, status, reason); }

/// Reads a message's fields. A malformed message throws an Error with IO_FAILED.
class MessageReader : public WireReader {
public:
    using WireReader::WireReader;

    Kind kind();
    void expect(Kind wanted);
    uint64_t number() { return get<uint64_t>(); }
    std::string_view text() { return get_text(); }
    /// One that DOCA defines.
    Status status();
    /// Logs the rest of a kRefusal, and gives its status.
    Status refusal();
};

[[noreturn]] void throw_out_of_turn();

}  // namespace softdpu::urom
