// SPDX-License-Identifier: Apache-2.0
// Finding a service, and taking a connection as far as open. docs/using/link.md shows the frames.
#include <poll.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/watcher.hpp"
#include "runtime/link/channel/connection.hpp"
#include "runtime/link/node/route.hpp"

namespace softdpu::link {

Status check_name(std::string_view name) {
    if (!name.empty() && name.size() <= kMaxNameLength) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the service's name has {} bytes; it must have from 1 to {}", name.size(),
                kMaxNameLength);
}

std::string node_name() {
    std::string address;
    Directory* directory = nullptr;
    settings::kNode.read(address);
    return quote(address.empty() && Directory::current(directory) == DOCA_SUCCESS ? directory->path() : address);
}

std::string unique_name(std::string_view prefix) { return fmt::format("{}/{}", prefix, hex(random_token())); }

namespace {

bool is_built_in(const Transport* transport) { return transport == &kShmTransport || transport == &kTcpTransport; }

/// Whether a process of this machine has another network namespace, or an id that cannot be seen from here.
bool is_in_other_container(pid_t pid) {
    if (pid == 0) return true;
    // The first needs the right to trace the process. Each namespace has its own second, which anyone may look at.
    for (const char* file : {"ns/net", "net/unix"}) {
        struct stat own{};
        struct stat other{};
        if (::stat(fmt::format("/proc/thread-self/{}", file).c_str(), &own) == 0 &&
            ::stat(fmt::format("/proc/{}/{}", pid, file).c_str(), &other) == 0)
            return own.st_ino != other.st_ino;
    }
    return false;
}

/// Through `node` if there is one, or else in the directory `elsewhere`, or else in this process's own.
Status connect_through(const std::optional<RemoteNode>& node, const std::string& elsewhere, std::string_view name,
                       std::unique_ptr<Channel>& channel) {
    SOFTDPU_TRY(check_name(name));
    std::string transport_name;
    const Transport* transport = nullptr;
    Directory* directory = nullptr;
    SOFTDPU_TRY(settings::kTransport.read(transport_name));
    SOFTDPU_TRY(find_transport(transport_name, transport));
    SOFTDPU_TRY(Directory::current(directory));

    std::unique_ptr<Connection> made;
    if (node) {
        RemotePair pair;
        SOFTDPU_TRY(node->dial_pair(Role::kConnect, random_token(), name, pair));
        made = std::make_unique<Connection>(*directory, name, Connection::Side::kConnects, std::move(pair));
    } else {
        Socket control;
        pid_t pid = 0;
        SOFTDPU_TRY(elsewhere.empty() ? directory->connect(name, control)
                                      : Directory::connect_in(elsewhere, name, control));
        if (!is_same_user(control, pid)) return DOCA_ERROR_NOT_PERMITTED;
        made = std::make_unique<Connection>(*directory, name, Connection::Side::kConnects, std::move(control), pid);
    }
    SOFTDPU_TRY(made->offer(*transport));
    channel = std::move(made);
    return DOCA_SUCCESS;
}

}  // namespace

Status Channel::connect(std::string_view name, std::unique_ptr<Channel>& channel, const Route* otherwise) {
    std::optional<RemoteNode> node;
    SOFTDPU_TRY(RemoteNode::current(node));
    const Status status = connect_through(node, {}, name, channel);
    return status == DOCA_ERROR_NOT_FOUND && otherwise != nullptr ? connect_by(*otherwise, name, channel) : status;
}

Status Channel::connect_by(const Route& route, std::string_view name, std::unique_ptr<Channel>& channel) {
    const Status status =
        route.directory.empty() ? DOCA_ERROR_NOT_FOUND : connect_through({}, route.directory, name, channel);
    if (status != DOCA_ERROR_NOT_FOUND || route.gateway.empty()) return status;
    RemoteNode node{route.gateway, {}};
    SOFTDPU_TRY(load_key(node.key));
    return connect_through(node, {}, name, channel);
}

Connection::Connection(const Directory& directory, std::string_view service, Side side, Socket control, pid_t pid)
    : directory_(directory),
      service_(service),
      connects_(side == Side::kConnects),
      control_(std::move(control)),
      pid_(pid),
      peer_name_(fmt::format("process {}", pid)) {
    meeting_.control = control_.fd();
    set_descriptors({control_.fd()});
}

Connection::Connection(const Directory& directory, std::string_view service, Side side, RemotePair pair)
    : Connection(directory, service, side, Socket(), 0) {
    adopt(std::move(pair));
}

void Connection::adopt(RemotePair pair) {
    const TlsRole role = connects_ ? TlsRole::kClient : TlsRole::kServer;
    pair.control.start_tls(role, "control " + pair.secret);
    pair.data.start_tls(role, "data " + pair.secret);
    set_descriptors({pair.control.fd()});
    pipe_.reset();
    control_ = std::move(pair.control);
    meeting_ = {control_.fd(), true, std::move(pair.data), {}, {}};
    pid_ = 0;
    peer_name_ = peer_address(control_.fd());
}

Status Connection::offer(const Transport& transport) {
    wanted_ = transport_ = &transport;
    // UCX wakes a local peer through an abstract socket, and finds its memory by its process id.
    if (!is_built_in(wanted_) && (!transport.usable() || (!meeting_.remote && is_in_other_container(pid_))))
        transport_ = &kShmTransport;
    if (meeting_.remote && !transport_->crosses_machines) transport_ = &kTcpTransport;
    meeting_.words.clear();
    SOFTDPU_TRY(transport_->offer(meeting_, pipe_));
    stage_ = Stage::kTls;
    if (control_.handshake() == DOCA_SUCCESS) send_hello();
    return DOCA_SUCCESS;
}

void Connection::send_hello() {
    std::vector<int> descriptors;
    descriptors.reserve(meeting_.passed.size());
    for (const Socket& passed : meeting_.passed) descriptors.push_back(passed.get());
    // If this fails the peer has gone, which the next read finds.
    send_frame(control_, {FrameType::kHello, {service_, std::string(transport_->name), meeting_.words}}, descriptors);
    meeting_.passed.clear();
    stage_ = Stage::kGreeting;
}

bool Connection::set_up() {
    while (state_ == DOCA_ERROR_CONNECTION_INPROGRESS) {
        const Status status = take_step();
        if (status == DOCA_ERROR_AGAIN) return false;
        reader_.descriptors.clear();
        if (status == DOCA_SUCCESS) continue;
        if (!connects_ && control_.handshake() == DOCA_SUCCESS) {
            const std::string_view reason = reader_.problem.empty() ? "see its log" : std::string_view(reader_.problem);
            send_frame(control_, Frame::refusal(status, reason));
        }
        const bool keeps_code = status == DOCA_ERROR_CONNECTION_RESET || status == DOCA_ERROR_UNSUPPORTED_VERSION ||
                                status == DOCA_ERROR_NOT_PERMITTED;
        end(keeps_code ? status : DOCA_ERROR_CONNECTION_ABORTED, reader_.problem);
    }
    return state_ == DOCA_SUCCESS;
}

/// A program may stop making progress as soon as its end is open. So neither end opens while the other's handshake
/// still needs it, and the end that connects, whose program is the one that waits, opens first.
Status Connection::take_step() {
    if (stage_ == Stage::kTls) {
        SOFTDPU_TRY(reader_.shake_hands(control_));
        send_hello();
    }
    if (stage_ == Stage::kPipe) {
        const Status shaken = pipe_->handshake();
        if (shaken == DOCA_ERROR_NOT_PERMITTED) reader_.problem = kAlteredTraffic;
        if (shaken != DOCA_SUCCESS && shaken != DOCA_ERROR_AGAIN && !said_ready_) return shaken;
        if (shaken == DOCA_SUCCESS && !said_ready_ && (heard_ready_ || !connects_)) {
            send_frame(control_, {FrameType::kReady, {}});
            said_ready_ = true;
        }
        if (said_ready_ && heard_ready_) return become_open(), DOCA_SUCCESS;
    }
    Frame frame;
    SOFTDPU_TRY(reader_.read(control_, frame));
    return handle(frame);
}

Status Connection::handle(Frame& frame) {
    const bool greeting = stage_ == Stage::kGreeting;
    if (frame.type == FrameType::kReady && !greeting && !std::exchange(heard_ready_, true)) return DOCA_SUCCESS;
    if (frame.type == FrameType::kHandoff && greeting && !meeting_.remote && reader_.descriptors.size() == 2) {
        SOFTDPU_TRY(Stream::require_tls());
        adopt({Stream(std::move(reader_.descriptors[0])), Stream(std::move(reader_.descriptors[1])), frame.fields[0]});
        return connects_ ? offer(*wanted_) : DOCA_SUCCESS;
    }
    if (frame.type == FrameType::kDecline && greeting && connects_ && !is_built_in(transport_))
        return offer(kShmTransport);
    if (!greeting || frame.type != (connects_ ? FrameType::kWelcome : FrameType::kHello)) {
        reader_.problem = "it sent a frame out of turn";
        return DOCA_ERROR_CONNECTION_ABORTED;
    }
    SOFTDPU_TRY(connects_ ? pipe_->join(frame.fields[0]) : answer(frame));
    if (pipe_ == nullptr) return DOCA_SUCCESS;  // Declined.
    meeting_.data = {};
    std::vector<int> descriptors = pipe_->descriptors();
    const int for_writing = descriptors.empty() ? -1 : descriptors[0];
    descriptors.push_back(control_.fd());
    set_descriptors(std::move(descriptors), for_writing);
    stage_ = Stage::kPipe;
    if (!pipe_->has_handshake()) become_open();
    return DOCA_SUCCESS;
}

Status Connection::answer(Frame& hello) {
    if (hello.fields[0] != service_) {
        reader_.problem = "it asked for " + quote(hello.fields[0]);
        return DOCA_ERROR_NOT_FOUND;
    }
    SOFTDPU_TRY(find_transport(hello.fields[1], transport_));
    if (!transport_->usable()) return send_frame(control_, {FrameType::kDecline, {}}), DOCA_SUCCESS;
    meeting_.passed = std::move(reader_.descriptors);
    meeting_.words = std::move(hello.fields[2]);
    SOFTDPU_TRY(transport_->answer(meeting_, pipe_));
    meeting_.passed.clear();
    send_frame(control_, {FrameType::kWelcome, {meeting_.words}});
    return DOCA_SUCCESS;
}

void Connection::become_open() {
    state_ = DOCA_SUCCESS;
    touch();
    read_control();  // What came behind the last frame fires no more.
    if (watcher() != nullptr) probe_ = std::make_unique<ChannelProbe>(service_, connects_, pid_);
    if (!connects_ || meeting_.remote) {  // On one machine the listener's record covers both ends.
        record_.emplace(
            directory_,
            Json{{"kind", "connection"}, {"service", service_}, {"transport", transport_->name}, {"peer", peer_name_}});
    }
    if (queue_.holds_any() && !flush()) share_queue();
}

}  // namespace softdpu::link
