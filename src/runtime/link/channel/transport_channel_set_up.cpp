// SPDX-License-Identifier: Apache-2.0
// Finding a service, and taking a connection as far as open. docs/internals/link.md shows the frames.
#include <sys/stat.h>

#include <climits>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "runtime/base/api_observer.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/channel/transport_channel.hpp"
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
    std::ignore = settings::kNode.read(address);  // Whoever connects or listens reports a bad value.
    return quote(address.empty() && Directory::current(directory) == DOCA_SUCCESS ? directory->path() : address);
}

std::string unique_name(std::string_view prefix) { return fmt::format("{}/{}", prefix, hex(random_token())); }

namespace {

bool is_built_in(const Transport* transport) { return transport == &kShmTransport || transport == &kTcpTransport; }

/// Whether a process of this machine has another network namespace, or an id that cannot be seen from here.
bool is_in_other_container(pid_t pid) {
    if (pid == 0) return true;
    // ns/net needs the right to trace the process. net/unix is also distinct in each namespace, and open to anyone.
    for (const char* file : {"ns/net", "net/unix"}) {
        struct stat own{};
        struct stat other{};
        if (::stat(fmt::format("/proc/thread-self/{}", file).c_str(), &own) == 0 &&
            ::stat(fmt::format("/proc/{}/{}", pid, file).c_str(), &other) == 0)
            return own.st_ino != other.st_ino;
    }
    return false;
}

/// A process that got SIGKILL keeps its sockets until it next gets a CPU, but will never accept a connection.
bool is_being_killed(pid_t pid) {
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    for (std::string key; status >> key && key != "ShdPnd:";) status.ignore(INT_MAX, '\n');
    uint64_t pending = 0;
    return status >> std::hex >> pending && (pending >> (SIGKILL - 1) & 1) != 0;
}

/// Connects through `node` if there is one, or else in the directory `elsewhere`, or else in this process's own.
Status connect_through(const std::optional<RemoteNode>& node, const std::string& elsewhere, std::string_view name,
                       std::unique_ptr<Channel>& channel) {
    SOFTDPU_TRY(check_name(name));
    std::string transport_name;
    const Transport* transport = nullptr;
    Directory* directory = nullptr;
    SOFTDPU_TRY(settings::kTransport.read(transport_name));
    SOFTDPU_TRY(find_transport(transport_name, transport));
    SOFTDPU_TRY(Directory::current(directory));

    std::unique_ptr<TransportChannel> made;
    if (node) {
        RemotePair pair;
        SOFTDPU_TRY(node->dial_pair(DialRole::kConnect, random_token(), name, pair));
        made = std::make_unique<TransportChannel>(*directory, name, TransportChannel::ChannelEnd::kConnects,
                                                  std::move(pair));
    } else {
        Socket control;
        pid_t pid = 0;
        SOFTDPU_TRY(elsewhere.empty() ? directory->connect(name, control)
                                      : Directory::connect_in(elsewhere, name, control));
        if (!is_same_user(control, pid)) return DOCA_ERROR_NOT_PERMITTED;
        if (is_being_killed(pid)) return DOCA_ERROR_NOT_FOUND;
        made = std::make_unique<TransportChannel>(*directory, name, TransportChannel::ChannelEnd::kConnects,
                                                  std::move(control), pid);
    }
    SOFTDPU_TRY(made->offer(*transport));
    channel = std::move(made);
    return DOCA_SUCCESS;
}

}  // namespace

Status Channel::connect(std::string_view name, std::unique_ptr<Channel>& channel, const NodeRoute* fallback) {
    std::optional<RemoteNode> node;
    SOFTDPU_TRY(RemoteNode::current(node));
    const Status status = connect_through(node, {}, name, channel);
    return status == DOCA_ERROR_NOT_FOUND && fallback != nullptr ? connect_by(*fallback, name, channel) : status;
}

Status Channel::connect_by(const NodeRoute& route, std::string_view name, std::unique_ptr<Channel>& channel) {
    const Status status =
        route.directory.empty() ? DOCA_ERROR_NOT_FOUND : connect_through({}, route.directory, name, channel);
    if (status != DOCA_ERROR_NOT_FOUND || route.gateway.empty()) return status;
    RemoteNode node{route.gateway, {}};
    SOFTDPU_TRY(load_key(node.key));
    return connect_through(node, {}, name, channel);
}

TransportChannel::TransportChannel(const Directory& directory, std::string_view service, ChannelEnd side,
                                   Socket control, pid_t pid)
    : directory_(directory),
      service_(service),
      connects_(side == ChannelEnd::kConnects),
      control_(std::move(control)),
      pid_(pid),
      peer_name_(fmt::format("process {}", pid)) {
    bootstrap_.control = control_.fd();
    set_descriptors({control_.fd()});
}

TransportChannel::TransportChannel(const Directory& directory, std::string_view service, ChannelEnd side,
                                   RemotePair pair)
    : TransportChannel(directory, service, side, Socket(), 0) {
    adopt(std::move(pair));
}

void TransportChannel::adopt(RemotePair pair) {
    const TlsRole role = connects_ ? TlsRole::kClient : TlsRole::kServer;
    pair.control.start_tls(role, "control " + pair.secret);
    pair.data.start_tls(role, "data " + pair.secret);
    set_descriptors({pair.control.fd()});
    endpoint_.reset();
    control_ = std::move(pair.control);
    bootstrap_ = {control_.fd(), true, std::move(pair.data), {}, {}};
    pid_ = 0;
    peer_name_ = peer_address(control_.fd());
}

Status TransportChannel::offer(const Transport& transport) {
    wanted_ = transport_ = &transport;
    // UCX wakes a local peer through an abstract socket, and finds its memory by its process id.
    if (!is_built_in(wanted_) && (!transport.usable() || (!bootstrap_.remote && is_in_other_container(pid_))))
        transport_ = &kShmTransport;
    if (bootstrap_.remote && !transport_->crosses_machines) transport_ = &kTcpTransport;
    bootstrap_.private_data.clear();
    SOFTDPU_TRY(transport_->offer(bootstrap_, endpoint_));
    stage_ = Stage::kTls;
    if (control_.handshake() == DOCA_SUCCESS) send_hello();
    return DOCA_SUCCESS;
}

void TransportChannel::send_hello() {
    std::vector<int> descriptors;
    descriptors.reserve(bootstrap_.passed_fds.size());
    for (const Socket& passed : bootstrap_.passed_fds) descriptors.push_back(passed.get());
    // If this fails the peer has gone, which the next read finds.
    send_frame(control_, {ControlFrameType::kHello, {service_, std::string(transport_->name), bootstrap_.private_data}},
               descriptors);
    bootstrap_.passed_fds.clear();
    stage_ = Stage::kGreeting;
}

bool TransportChannel::set_up() {
    while (state_ == DOCA_ERROR_CONNECTION_INPROGRESS) {
        const Status status = take_step();
        if (status == DOCA_ERROR_AGAIN) return false;
        reader_.descriptors.clear();
        if (status == DOCA_SUCCESS) continue;
        if (!connects_ && control_.handshake() == DOCA_SUCCESS) {
            const std::string_view reason = reader_.problem.empty() ? "see its log" : std::string_view(reader_.problem);
            send_frame(control_, ControlFrame::refusal(status, reason));
        }
        const bool keeps_code = status == DOCA_ERROR_CONNECTION_RESET || status == DOCA_ERROR_UNSUPPORTED_VERSION ||
                                status == DOCA_ERROR_NOT_PERMITTED;
        end(keeps_code ? status : DOCA_ERROR_CONNECTION_ABORTED, reader_.problem);
    }
    return state_ == DOCA_SUCCESS;
}

/// A program may stop making progress as soon as its end is open. So neither end opens while the other's handshake
/// still needs it, and the end that connects, whose program is the one that waits, opens first.
Status TransportChannel::take_step() {
    if (stage_ == Stage::kTls) {
        SOFTDPU_TRY(reader_.handshake(control_));
        send_hello();
    }
    if (stage_ == Stage::kHandshake) {
        const Status status = endpoint_->handshake();
        if (status == DOCA_ERROR_NOT_PERMITTED) reader_.problem = kAlteredTraffic;
        if (status != DOCA_SUCCESS && status != DOCA_ERROR_AGAIN && !sent_ready_) return status;
        if (status == DOCA_SUCCESS && !sent_ready_ && (received_ready_ || !connects_)) {
            send_frame(control_, {ControlFrameType::kReady, {}});
            sent_ready_ = true;
        }
        if (sent_ready_ && received_ready_) return become_open(), DOCA_SUCCESS;
    }
    ControlFrame frame;
    SOFTDPU_TRY(reader_.read(control_, frame));
    return handle(frame);
}

Status TransportChannel::handle(ControlFrame& frame) {
    const bool greeting = stage_ == Stage::kGreeting;
    if (frame.type == ControlFrameType::kReady && !greeting && !std::exchange(received_ready_, true))
        return DOCA_SUCCESS;
    if (frame.type == ControlFrameType::kHandoff && greeting && !bootstrap_.remote && reader_.descriptors.size() == 2) {
        SOFTDPU_TRY(Stream::require_tls());
        adopt({Stream(std::move(reader_.descriptors[0])), Stream(std::move(reader_.descriptors[1])), frame.fields[0]});
        return connects_ ? offer(*wanted_) : DOCA_SUCCESS;
    }
    if (frame.type == ControlFrameType::kDecline && greeting && connects_ && !is_built_in(transport_))
        return offer(kShmTransport);
    if (!greeting || frame.type != (connects_ ? ControlFrameType::kWelcome : ControlFrameType::kHello)) {
        reader_.problem = "it sent a frame out of turn";
        return DOCA_ERROR_CONNECTION_ABORTED;
    }
    SOFTDPU_TRY(connects_ ? endpoint_->join(frame.fields[0]) : answer(frame));
    if (endpoint_ == nullptr) return DOCA_SUCCESS;  // Declined.
    bootstrap_.data = {};
    std::vector<int> descriptors = endpoint_->descriptors();
    const int for_writing = descriptors.empty() ? -1 : descriptors[0];
    descriptors.push_back(control_.fd());
    set_descriptors(std::move(descriptors), for_writing);
    stage_ = Stage::kHandshake;
    if (!endpoint_->has_handshake()) become_open();
    return DOCA_SUCCESS;
}

Status TransportChannel::answer(ControlFrame& hello) {
    if (hello.fields[0] != service_) {
        reader_.problem = "it asked for " + quote(hello.fields[0]);
        return DOCA_ERROR_NOT_FOUND;
    }
    SOFTDPU_TRY(find_transport(hello.fields[1], transport_));
    if (!transport_->usable()) return send_frame(control_, {ControlFrameType::kDecline, {}}), DOCA_SUCCESS;
    bootstrap_.passed_fds = std::move(reader_.descriptors);
    bootstrap_.private_data = std::move(hello.fields[2]);
    SOFTDPU_TRY(transport_->answer(bootstrap_, endpoint_));
    bootstrap_.passed_fds.clear();
    send_frame(control_, {ControlFrameType::kWelcome, {bootstrap_.private_data}});
    return DOCA_SUCCESS;
}

void TransportChannel::become_open() {
    state_ = DOCA_SUCCESS;
    mark_active();
    read_control();  // The socket is edge-triggered, so bytes behind the last frame raise no further event.
    if (api_observer() != nullptr) probe_ = std::make_unique<ChannelProbe>(service_, connects_, pid_);
    if (!connects_ || bootstrap_.remote) {  // On one machine the listener's record covers both ends.
        record_.emplace(
            directory_,
            Json{{"kind", "connection"}, {"service", service_}, {"transport", transport_->name}, {"peer", peer_name_}});
    }
    if (queue_.holds_any() && !flush()) share_queue();
}

}  // namespace softdpu::link
