// SPDX-License-Identifier: Apache-2.0
// Named, reliable, ordered message channels between processes. An object belongs to one thread at a time. Nothing
// waits for the peer's program; only setting up through another machine blocks, for at most kSetUpTimeout.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "runtime/base/status.hpp"
#include "runtime/link/progress/poller.hpp"

namespace softdpu::link {

using Bytes = std::span<const uint8_t>;

template <class T>
Bytes bytes_of(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {reinterpret_cast<const uint8_t*>(&value), sizeof(T)};
}

/// A message or none. Unlike an optional it is returned in registers. Copying one out of memory would stall until all
/// earlier stores are done, also those that wait for the peer's cache.
struct Peeked {
    Bytes bytes;  ///< Its data is null for none.
    explicit operator bool() const { return bytes.data() != nullptr; }
};

/// 64 KiB, and room for a header.
inline constexpr size_t kMaxMessage = 65536 + 256;
inline constexpr size_t kMaxNameLength = 255;
inline constexpr std::chrono::seconds kSetUpTimeout{5};
inline constexpr size_t kSharedAreaSize = 16 << 10;

struct NodeRoute;

/// One end of a connection. Destroying it closes the connection; the peer first gets every message that was flushed.
/// In a forked child it has ended.
class Channel : public Pollable {
public:
    /// Begins to connect to the service `name`, which is any bytes, over SOFTDPU_TRANSPORT. Returns NOT_FOUND,
    /// silently, if nobody listens. The channel is connecting until the listener's process has made progress on its
    /// end. If this process's node lacks the name, `fallback` is tried.
    static Status connect(std::string_view name, std::unique_ptr<Channel>& channel,
                          const NodeRoute* fallback = nullptr);
    /// Connects to a service on the node that `route` leads to.
    static Status connect_by(const NodeRoute& route, std::string_view name, std::unique_ptr<Channel>& channel);

    /// CONNECTION_INPROGRESS while connecting, SUCCESS while open, and otherwise why the channel ended:
    /// CONNECTION_RESET (the peer closed or died; not logged), or TIME_OUT, UNSUPPORTED_VERSION, NOT_PERMITTED or
    /// CONNECTION_ABORTED (logged). An end shows only after every message in front of it was popped.
    virtual Status status() = 0;
    bool has_ended() {
        const Status now = status();
        return now != DOCA_SUCCESS && now != DOCA_ERROR_CONNECTION_INPROGRESS;
    }
    /// Whether the peer is known to have gone, even if some of its messages are still unread.
    virtual bool peer_gone() = 0;

    /// Copies `head` and `body` as one message of 0 to kMaxMessage bytes, without allocating. Returns AGAIN while the
    /// channel is full, or while the peer cannot yet be open; the poller then reports when to try again. Returns
    /// CONNECTION_RESET once the peer has gone. Neither is logged.
    virtual Status send(Bytes head, Bytes body = {}) = 0;
    /// Like `send`, but the transport may hold the message back until the next `send`, `post` or `flush`, so that
    /// several share a system call. After that `flush`, ask `is_broken` whether they went.
    virtual Status send_more(Bytes head, Bytes body = {}) = 0;
    /// Whether a call has found that nothing more can be sent. Unlike `peer_gone`, this does not look for itself.
    virtual bool is_broken() const = 0;
    /// Once the channel is open: false if every message that `send` or `send_more` takes is flushed already.
    virtual bool needs_flush() const = 0;
    /// The size of the messages into which a long transfer is best cut, once the channel is open.
    virtual size_t fragment_size() const = 0;
    /// Like `send`, but a message that has to wait joins the send queue, which `peek` and `flush` advance. `send` gives
    /// AGAIN until the queue is empty. On one machine the peer gets what an open channel has queued even if this
    /// process is killed.
    virtual Status post(Bytes head, Bytes body = {}) = 0;
    /// The number of messages in the send queue.
    virtual size_t queued() const = 0;
    /// Overwrites the newest message in the send queue, if it has the same size. Returns whether it did.
    virtual bool replace_newest(Bytes message) = 0;
    /// Between machines: whether another message would go straight to the network, and so outlive this process. If not,
    /// the poller reports when that may have changed.
    virtual bool has_room() = 0;
    /// Waits as the destructor does, for a process that exits without running it. Nothing can be sent afterwards.
    virtual void finish() = 0;
    /// Advances what was sent. Returns whether all of it has left this process (or was lost with the peer), and so
    /// arrives even if the program now sleeps or exits. If not, the poller reports when there is more to do.
    virtual bool flush() = 0;

    /// The next message, which stays valid until `pop`. It may lie in memory that the peer can write, so copy a header
    /// before checking it. The poller does not report again a message that was peeked and not popped.
    std::optional<Bytes> peek() {
        const Peeked next = peek_next();
        return next ? std::optional(next.bytes) : std::nullopt;
    }
    virtual void pop() = 0;
    /// Copies the messages that have arrived into private memory, for `peek` to return. Invalidates an earlier peek.
    virtual void drain() = 0;

    /// "shm", "tcp" or "ucx".
    virtual std::string_view transport() const = 0;
    /// The peer's name in log messages, as in "process 412".
    virtual std::string peer_name() const = 0;
    virtual bool between_machines() const = 0;
    /// The peer's id in this process's namespace; 0 if it is on another machine or not visible.
    virtual pid_t peer_pid() const = 0;
    /// kSharedAreaSize bytes, zero at first, that both ends share; or null if the transport has none.
    void* shared_area() { return keep_shared_area().get(); }
    /// The same, for use after the channel has gone.
    virtual std::shared_ptr<void> keep_shared_area() = 0;

private:
    virtual Peeked peek_next() = 0;
};

/// A name that others can connect to. With SOFTDPU_NODE it is registered on that node.
class Listener : public Pollable {
public:
    /// ALREADY_EXIST (logged) if a live process has the name. A dead one's name is taken over.
    static Status listen(std::string_view name, std::unique_ptr<Listener>& listener);

    /// The next connection, or null. It is connecting at first, and may end without ever having been open.
    virtual std::unique_ptr<Channel> accept() = 0;
    /// Whether the other machine's node was restarted, and refused to register the name again.
    virtual bool lost() const { return false; }
};

/// The address or directory in which names are looked up, quoted for a log message.
std::string node_name();

/// `prefix`, a slash and 32 random digits: a name that only those who are told can find.
std::string unique_name(std::string_view prefix);

}  // namespace softdpu::link
