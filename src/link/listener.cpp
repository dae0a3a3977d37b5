// SPDX-License-Identifier: Apache-2.0
#include <sys/epoll.h>

#include <nlohmann/json.hpp>

#include "base/log.hpp"
#include "base/text.hpp"
#include "link/connection.hpp"
#include "link/remote.hpp"

namespace softdpu::link {
namespace {

class ListenerBase : public Listener {
public:
    ListenerBase(const Directory& directory, std::string_view name, Socket socket)
        : directory_(directory),
          name_(name),
          socket_(std::move(socket)),
          record_(directory, {{"kind", "service"}, {"name", name}}) {
        set_descriptors({socket_.get()});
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
    Socket socket_;

private:
    bool arm() final { return may_have_caller_; }
    void fired() final { may_have_caller_ = true; }

    Record record_;
    bool may_have_caller_ = true;
};

class LocalListener final : public ListenerBase {
public:
    using ListenerBase::ListenerBase;
    ~LocalListener() override { directory_.unlisten(name_); }

private:
    std::unique_ptr<Channel> take_caller() override {
        while (true) {
            Socket control = accept_from(socket_);
            if (!control && errno == EMFILE && spare_) {
                // Turning the caller away is better than leaving it to wait for ever.
                fail(DOCA_ERROR_OPERATING_SYSTEM, "{} refused a connection: out of file descriptors", quote(name_));
                spare_.reset();
                const bool was_waiting = static_cast<bool>(accept_from(socket_));
                spare_.reset(::epoll_create1(EPOLL_CLOEXEC));
                if (was_waiting) continue;
            }
            if (!control) return nullptr;
            if (pid_t pid = 0; is_same_user(control, pid)) {
                return std::make_unique<Connection>(directory_, name_, std::move(control), Socket(), pid);
            }
        }
    }

    FileDescriptor spare_{::epoll_create1(EPOLL_CLOEXEC)};
};

/// The other machine's node listens in this process's place, and calls when somebody connects.
class RemoteListener final : public ListenerBase {
public:
    RemoteListener(const Directory& directory, std::string_view name, Socket socket, RemoteNode node)
        : ListenerBase(directory, name, std::move(socket)), node_(std::move(node)) {}
    bool lost() const override { return lost_; }

private:
    std::unique_ptr<Channel> take_caller() override {
        while (!lost_) {
            Frame frame;
            Token token{};
            const Status status = reader_.read(socket_, frame);
            if (status == DOCA_ERROR_AGAIN) break;
            lost_ = status != DOCA_SUCCESS || frame.type != FrameType::kCall || !read_token(frame.fields[0], token);
            if (lost_) {
                warn("lost the node {}; nobody else can connect to {}", quote(node_.address), quote(name_));
            } else if (Socket control, data;
                       node_.dial_pair(Role::kAnswer, token, name_, control, data) == DOCA_SUCCESS) {
                return std::make_unique<Connection>(directory_, name_, std::move(control), std::move(data), 0);
            }
        }
        return nullptr;
    }

    RemoteNode node_;
    FrameReader reader_;
    bool lost_ = false;
};

}  // namespace

Status Listener::listen(std::string_view name, std::unique_ptr<Listener>& listener) {
    SOFTDPU_TRY(check_name(name));
    Directory* directory = nullptr;
    std::optional<RemoteNode> node;
    SOFTDPU_TRY(Directory::current(directory));
    SOFTDPU_TRY(RemoteNode::current(node));
    Socket socket;
    if (node) {
        SOFTDPU_TRY(node->dial(Role::kListen, {}, name, socket));
        listener = std::make_unique<RemoteListener>(*directory, name, std::move(socket), std::move(*node));
    } else {
        SOFTDPU_TRY(directory->listen(name, socket));
        listener = std::make_unique<LocalListener>(*directory, name, std::move(socket));
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::link
