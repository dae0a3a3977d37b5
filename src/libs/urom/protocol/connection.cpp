// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/protocol/connection.hpp"

namespace softdpu::urom {

MessageConnection::MessageConnection(std::unique_ptr<link::Channel> channel, link::Poller& poller, void* owner)
    : channel_(std::move(channel)) {
    channel_->owner = owner;
    poller.add(*channel_);
}

Status MessageConnection::connect(std::string_view name, link::Poller& poller,
                                  std::unique_ptr<MessageConnection>& connection) {
    std::unique_ptr<link::Channel> channel;
    SOFTDPU_TRY(link::Channel::connect(name, channel));
    connection = std::make_unique<MessageConnection>(std::move(channel), poller, nullptr);
    connection->channel_->owner = connection.get();
    return DOCA_SUCCESS;
}

void MessageConnection::flush() {
    const size_t waiting = channel_->queued();
    channel_->flush();
    active_ |= channel_->queued() < waiting;
}

std::optional<std::string_view> MessageConnection::peek() {
    const size_t waiting = channel_->queued();
    const auto bytes = channel_->peek();
    active_ |= channel_->queued() < waiting;
    flush();
    return bytes ? std::optional(as_text(*bytes)) : std::nullopt;
}

std::optional<std::string> MessageConnection::take() {
    std::optional<std::string> copy(peek());
    if (copy) pop();
    active_ |= copy.has_value();
    return copy;
}

}  // namespace softdpu::urom
