// SPDX-License-Identifier: Apache-2.0
// The interface of a transport. TransportChannel, above it, handles names, trust and dead peers.
#pragma once

#include <sys/mman.h>

#include <vector>

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/net/stream.hpp"

namespace softdpu::link {

/// How long closing waits for another machine that takes nothing more.
inline constexpr std::chrono::milliseconds kLinger{500};

/// One end of a connection's data path. Functions that share a name with Channel's mean the same.
class TransportEndpoint {
public:
    virtual ~TransportEndpoint() = default;

    /// On the connecting side: takes the listener's answer.
    virtual Status join(std::string_view /*answer*/) { return DOCA_SUCCESS; }

    /// Whether the two ends have a set-up of their own to do after `join`.
    virtual bool has_handshake() const { return false; }
    /// Advances the handshake. Returns SUCCESS once this end can send without help from the peer's program. After
    /// AGAIN, a descriptor becomes ready when there is more to do.
    virtual Status handshake() { return DOCA_SUCCESS; }

    /// SUCCESS, AGAIN, or CONNECTION_RESET. `more` is for Channel::send_more.
    virtual Status send(Bytes head, Bytes body, bool more) = 0;
    virtual bool flush() { return true; }
    virtual bool has_room() { return flush(); }
    /// Between machines: whether the network has acknowledged all that is on its way.
    virtual bool acknowledged() { return true; }
    virtual Peeked peek() = 0;
    virtual void pop() = 0;
    /// Whether the transport itself can tell that the peer's last message has come.
    virtual bool detects_end() const { return true; }
    /// Once the peer has gone and `peek` gives nothing: whether no more can come. A transport that cannot detect the
    /// end of the stream assumes it after `silence`.
    virtual bool exhausted(std::chrono::milliseconds /*silence*/) { return true; }

    /// Request that a descriptor become ready at the next message, or at room after a send gave AGAIN. These
    /// return true if that has happened already, or if the endpoint needs polling for another reason.
    virtual bool arm_for_message() = 0;
    virtual bool arm_for_room() = 0;
    /// The descriptors to watch beside the control socket. The first is also watched for writing.
    virtual std::vector<int> descriptors() const { return {}; }
    virtual std::shared_ptr<void> shared_area() { return nullptr; }
    virtual size_t fragment_size() const = 0;

    /// Set when the peer breaks the protocol, which ends the connection.
    const char* protocol_error = nullptr;
    /// Set by the transport or by the channel, once the peer is known to have gone.
    bool peer_gone = false;
    /// Set if the peer has gone because the network went silent.
    bool partitioned = false;
};

/// The out-of-band means by which the two sides set their endpoints up.
struct Bootstrap {
    /// The control socket, which outlives the endpoint. Any byte written to it wakes the peer, and is discarded.
    int control = -1;
    /// Whether `control` is TCP to another machine. Then `data` is a second such connection, which is set up for TLS.
    bool remote = false;
    Stream data;
    /// On one machine, at most two descriptors that `offer` passes to `answer`.
    std::vector<Socket> passed_fds;
    /// At most 16 KiB that `offer` passes to `answer`, and then `answer` passes to `TransportEndpoint::join`.
    std::string private_data;
};

struct Transport {
    std::string_view name;
    bool crosses_machines;
    Status (*offer)(Bootstrap& bootstrap, std::unique_ptr<TransportEndpoint>& endpoint);
    Status (*answer)(Bootstrap& bootstrap, std::unique_ptr<TransportEndpoint>& endpoint);
    /// Whether this process can use it. If not, a built-in one stands in.
    bool (*usable)() = [] { return true; };
};

extern const Transport kShmTransport;
extern const Transport kTcpTransport;

/// Replaces UCX_TLS for the link alone, in a process whose own use of UCX needs other transports than its peers' links
/// do. An empty value leaves the choice to the link.
inline constexpr const char* kUcxTransportsVariable = "SOFTDPU_LINK_UCX_TLS";
std::string link_ucx_transports();

/// Finds `symbol` in lib/softdpu/libsoftdpu_link_NAME.so. A failure says that `feature` needs `package`.
Status load_module(std::string_view name, const char* symbol, std::string_view feature, std::string_view package,
                   void*& address);

/// Loads the transport's module, if it has one.
Status find_transport(std::string_view name, const Transport*& transport);

struct Unmapper {
    size_t size;
    void operator()(void* pages) const { ::munmap(pages, size); }
};
/// Zeroed memory that the two ends of a connection on one machine share.
using SharedPages = std::unique_ptr<void, Unmapper>;

/// The side that offers leaves the file in `bootstrap.passed_fds`, and the side that answers finds it there.
Status offer_pages(Bootstrap& bootstrap, size_t size, SharedPages& pages);
Status accept_pages(const Bootstrap& bootstrap, size_t size, SharedPages& pages);

}  // namespace softdpu::link
