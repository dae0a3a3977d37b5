// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>
#include <vector>

#include "runtime/link/channel/channel.hpp"

namespace softdpu::link {

/// The messages that the transport has no room for. They lie in a memory file, so that a peer who holds it can recover
/// them after this process has died. Each has a sequence number, by which the peer skips those already received.
class SendQueue {
public:
    using Messages = std::deque<std::vector<uint8_t>>;

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    /// Whether the file has any message, popped or not.
    bool holds_any() const { return end_ != kFirstRecord; }
    /// Valid after the first `push`.
    int fd() const { return file_.get(); }

    Status push(uint64_t number, Bytes head, Bytes body);
    /// See Channel::replace_newest.
    bool replace_newest(Bytes message);
    /// Valid until `pop`.
    Bytes front();
    /// The message stays in the file until the next `pop` or `clear`, since the transport may not have flushed it.
    void pop();
    /// `keep_file` is for a file that the peer holds.
    void clear(bool keep_file);

    /// For the peer: appends the messages in `file` from the one numbered `first` on.
    static void recover(int file, uint64_t first, Messages& messages);

private:
    /// The file starts with the offset of its oldest record, or 0.
    static constexpr off_t kFirstRecord = sizeof(uint64_t);

    PrivateDescriptor file_;
    size_t size_ = 0;
    off_t oldest_ = kFirstRecord;
    off_t front_ = kFirstRecord;
    off_t newest_ = kFirstRecord;
    off_t end_ = kFirstRecord;
    std::optional<std::vector<uint8_t>> front_message_;
};

}  // namespace softdpu::link
