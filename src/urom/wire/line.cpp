// SPDX-License-Identifier: Apache-2.0
#include "urom/wire/line.hpp"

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

void Line::post(link::Bytes head, link::Bytes body) {
    if (waiting_.empty() && channel_->send(head, body) != DOCA_ERROR_AGAIN) return;
    waiting_.emplace_back(as_text(head)).append(as_text(body));
}

void Line::flush() {
    while (!waiting_.empty() && channel_->send(as_bytes(waiting_.front())) != DOCA_ERROR_AGAIN) {
        waiting_.pop_front();
        moved_ = true;
    }
    channel_->flush();
}

std::optional<std::string_view> Line::peek() {
    // Peeking clears the news of room, so the sending comes after it.
    const auto bytes = channel_->peek();
    flush();
    return bytes ? std::optional(as_text(*bytes)) : std::nullopt;
}

std::optional<std::string> Line::take() {
    std::optional<std::string> copy(peek());
    if (copy) pop();
    moved_ |= copy.has_value();
    return copy;
}

bool Line::ended() {
    const bool over = channel_->has_ended();
    if (!over && !waiting_.empty()) flush();  // It may have opened just now.
    return over;
}

}  // namespace softdpu::urom
