// SPDX-License-Identifier: Apache-2.0
// What a back end supplies. The connection around it does the naming, the trust and the watch for a dead peer.
#pragma once

#include <vector>

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/net/stream.hpp"

namespace softdpu::link {

/// How long closing waits for another machine that takes nothing more.
inline constexpr std::chrono::milliseconds kLinger{500};

/// Carries one connection's messages, both ways. The functions that share a name with Channel's mean the same.
class Pipe {
public:
    virtual ~Pipe() = default;

    /// On the connecting side: takes the listener's answer.
    virtual Status join(std::string_view /*answer*/) { return DOCA_SUCCESS; }

    /// Whether the two ends have a set-up of their own to do after `join`.
    virtual bool has_handshake() const { return false; }
    /// Carries that on, for both ends. SUCCESS once this end can send without the peer's program. With AGAIN, a
    /// descriptor fires when it is worth asking again.
    virtual Status handshake() { return DOCA_SUCCESS; }

    /// SUCCESS, AGAIN, or CONNECTION_RESET.
    virtual Status send(Bytes head, Bytes body) = 0;
    virtual bool flush() { return true; }
    virtual bool has_room() { return flush(); }
    /// Between machines: whether the network has acknowledged all that is on its way.
    virtual bool acknowledged() { return true; }
    virtual std::optional<Bytes> peek() = 0;
    virtual void pop() = 0;
    /// Whether the pipe itself finds that the peer's last message has come.
    virtual bool shows_its_end() const { return true; }
    /// The peer has gone and `peek` gives nothing: whether that is final. A pipe that does not show its end takes
    /// `silence` for it.
    virtual bool exhausted(std::chrono::milliseconds /*silence*/) { return true; }

    /// Has the next message, or room after a refusal, make a descriptor fire. Returns whether there is such news
    /// already, or other cause to be looked at.
    virtual bool arm_for_message() = 0;
    virtual bool arm_for_room() = 0;
    /// Those to watch beside the control socket; the first may also fire by becoming writable.
    virtual std::vector<int> descriptors() const { return {}; }
    virtual void* shared_area() { return nullptr; }

    /// Set when the peer breaks the protocol, which ends the connection.
    const char* violation = nullptr;
    /// Set by either party once the peer is known to have gone.
    bool peer_gone = false;
    /// Set by the connection if that is because the network went silent.
    bool cut_off = false;
};

/// What the two sides have when a pipe is made.
struct Meeting {
    /// Lasts longer than the pipe. Any byte written to it wakes the peer, and is thrown away.
    int control = -1;
    /// Whether `control` is TCP to another machine. Then `data` is a second such connection, which is set up for TLS.
    bool remote = false;
    Stream data;
    /// On one machine, what `offer` leaves here reaches `answer`. At most two.
    std::vector<Socket> passed;
    /// The same, on any machine; and what `answer` leaves here reaches `Pipe::join`. At most 16 KiB.
    std::string words;
};

struct Transport {
    std::string_view name;
    bool crosses_machines;
    Status (*offer)(Meeting& meeting, std::unique_ptr<Pipe>& pipe);
    Status (*answer)(Meeting& meeting, std::unique_ptr<Pipe>& pipe);
    /// Whether this process can use it. If not, a built-in one stands in.
    bool (*usable)() = [] { return true; };
};

extern const Transport kShmTransport;
extern const Transport kTcpTransport;

/// Stands in for UCX_TLS, for the link alone, in a process whose own use of UCX has other transports than its peers'
/// links. Empty leaves the choice to the link.
inline constexpr const char* kUcxTransportsVariable = "SOFTDPU_LINK_UCX_TLS";
std::string link_ucx_transports();

/// Finds `symbol` in lib/softdpu/libsoftdpu_link_NAME.so. A failure says that `feature` needs `package`.
Status load_module(std::string_view name, const char* symbol, std::string_view feature, std::string_view package,
                   void*& address);

/// Loads the transport's module, if it has one.
Status find_transport(std::string_view name, const Transport*& transport);

}  // namespace softdpu::link
