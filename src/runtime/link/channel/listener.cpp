// SPDX-License-Identifier: Apache-2.0
#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/channel/transport_channel.hpp"

namespace softdpu::link {
namespace {

/// Calls `take_caller` only when the poller has seen an event, or there is no poller.
class ListenerBase : public Listener {
public:
    ListenerBase(const Directory& directory, std::string_view name, Stream socket)
        : directory_(directory),
          name_(name),
          socket_(std::move(socket)),
          record_(directory, {{"kind", "service"}, {"name", name}}) {
        set_descriptors({socket_.fd()});
    }
    ~ListenerBase() override { leave(); }

    std::unique_ptr<Channel> accept() final {
        if (!may_have_caller_ && has_poller()) return nullptr;
        std::unique_ptr<Channel> channel = take_caller();
        may_have_caller_ = channel != nullptr;
        return channel;
    }

protected:
    virtual std::unique_ptr<Channel> take_caller() = 0;

    const Directory& directory_;
    std::string name_;
    Stream socket_;

private:
    bool arm() final { return may_have_caller_; }
    void on_ready() final { may_have_caller_ = true; }

    StatusRecord record_;
    bool may_have_caller_ = true;
};

class LocalListener final : public ListenerBase {
public:
    using ListenerBase::ListenerBase;
    ~LocalListener() override { directory_.unlisten(name_); }

private:
    std::unique_ptr<Channel> take_caller() override {
        while (true) {
            Socket control = accept_from(socket_.socket());
            if (!control && errno == EMFILE && spare_) {
                // Free the spare descriptor to accept and close, or the caller would wait for ever.
                log_error(DOCA_ERROR_OPERATING_SYSTEM, "{} refused a connection: {}", quote(name_), errno_text(EMFILE));
                spare_.reset();
                const bool was_waiting = static_cast<bool>(accept_from(socket_.socket()));
                spare_.reset(::epoll_create1(EPOLL_CLOEXEC));
                if (was_waiting) continue;
            }
            if (!control) return nullptr;
            if (pid_t pid = 0; is_same_user(control, pid)) {
                return std::make_unique<TransportChannel>(directory_, name_, TransportChannel::ChannelEnd::kListens,
                                                          std::move(control), pid);
            }
        }
    }

    FileDescriptor spare_{::epoll_create1(EPOLL_CLOEXEC)};
};

/// The gateway of another machine listens for this process, and sends a Call frame when somebody connects. If the
/// gateway goes away, the name is registered again once it is back.
class RemoteListener final : public ListenerBase {
public:
    RemoteListener(const Directory& directory, std::string_view name, Stream socket, RemoteNode node)
        : ListenerBase(directory, name, std::move(socket)), node_(std::move(node)) {}
    ~RemoteListener() override { leave(); }
    bool lost() const override { return lost_; }

private:
    std::unique_ptr<Channel> take_caller() override {
        while (socket_ || register_again()) {
            ControlFrame frame;
            Token token{};
            const Status status = reader_.read(socket_, frame);
            if (status == DOCA_ERROR_AGAIN) break;
            if (status != DOCA_SUCCESS || frame.type != ControlFrameType::kCall ||
                !read_token(frame.fields[0], token)) {
                warn("lost the node {}; nobody can connect to {} until it is back", quote(node_.address), quote(name_));
                watch_for_node();
            } else if (RemotePair pair; node_.dial_pair(DialRole::kAnswer, token, name_, pair) == DOCA_SUCCESS) {
                return std::make_unique<TransportChannel>(directory_, name_, TransportChannel::ChannelEnd::kListens,
                                                          std::move(pair));
            }
        }
        return nullptr;
    }

    void watch_for_node() {
        constexpr timespec kPeriod{0, 250'000'000};
        const itimerspec ticks{kPeriod, kPeriod};
        timer_ = PrivateDescriptor::make_timer();
        ::timerfd_settime(timer_.get(), 0, &ticks, nullptr);
        set_descriptors({timer_.get()});
        socket_ = {};
        reader_ = {};
    }

    /// Dialling blocks, so it is tried only after a non-blocking probe has found the gateway.
    bool register_again() {
        if (uint64_t ticks = 0; lost_ || ::read(timer_.get(), &ticks, sizeof(ticks)) <= 0) return false;
        if (probe_ && !await(probe_.get(), POLLOUT, {})) return false;
        const bool found = probe_ && !await(probe_.get(), 0, {});
        probe_ = found ? Socket() : probe_tcp(node_.address);
        if (!found) return false;
        Stream socket;
        std::string secret;
        const Status status = node_.dial(DialRole::kListen, {}, name_, socket, secret);
        // After a partition the node may still hold the name for this process's old connection.
        lost_ = status == DOCA_ERROR_NOT_PERMITTED || status == DOCA_ERROR_UNSUPPORTED_VERSION ||
                (status == DOCA_ERROR_ALREADY_EXIST && ++refusals_ > kMaxRefusals);
        if (status != DOCA_SUCCESS && !lost_) return false;
        set_descriptors(lost_ ? std::vector<int>() : std::vector{socket.fd()});
        timer_ = {};
        refusals_ = 0;
        if (!lost_) socket_ = std::move(socket);
        return !lost_;
    }

    static constexpr int kMaxRefusals = 2 * kPartitionTimeout.count();

    RemoteNode node_;
    FrameReader reader_;
    PrivateDescriptor timer_;
    Socket probe_;
    int refusals_ = 0;
    bool lost_ = false;
};

}  // namespace

Status Listener::listen(std::string_view name, std::unique_ptr<Listener>& listener) {
    SOFTDPU_TRY(check_name(name));
    Directory* directory = nullptr;
    std::optional<RemoteNode> node;
    SOFTDPU_TRY(Directory::current(directory));
    SOFTDPU_TRY(RemoteNode::current(node));
    if (node) {
        Stream socket;
        std::string secret;
        SOFTDPU_TRY(node->dial(DialRole::kListen, {}, name, socket, secret));
        listener = std::make_unique<RemoteListener>(*directory, name, std::move(socket), std::move(*node));
    } else {
        Socket socket;
        SOFTDPU_TRY(directory->listen(name, socket));
        listener = std::make_unique<LocalListener>(*directory, name, Stream(std::move(socket)));
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::link
