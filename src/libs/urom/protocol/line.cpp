// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/protocol/line.hpp"

namespace softdpu::urom {

Line::Line(std::unique_ptr<link::Channel> channel, link::Poller& poller, void* owner) : channel_(std::move(channel)) {
    channel_->owner = owner;
    poller.add(*channel_);
}

Status Line::connect(std::string_view name, link::Poller& poller, std::unique_ptr<Line>& line) {
    std::unique_ptr<link::Channel> channel;
    SOFTDPU_TRY(link::Channel::connect(name, channel));
    line = std::make_unique<Line>(std::move(channel), poller, nullptr);
    line->channel_->owner = line.get();
    return DOCA_SUCCESS;
}

void Line::flush() {
    const size_t waiting = channel_->queued();
    channel_->flush();
    moved_ |= channel_->queued() < waiting;
}

std::optional<std::string_view> Line::peek() {
    const size_t waiting = channel_->queued();
    const auto bytes = channel_->peek();
    moved_ |= channel_->queued() < waiting;
    flush();
    return bytes ? std::optional(as_text(*bytes)) : std::nullopt;
}

std::optional<std::string> Line::take() {
    std::optional<std::string> copy(peek());
    if (copy) pop();
    moved_ |= copy.has_value();
    return copy;
}

}  // namespace softdpu::urom
