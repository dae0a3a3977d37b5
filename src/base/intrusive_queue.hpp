// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

namespace softdpu {

/// The links of an object that is in at most one IntrusiveQueue at a time.
template <class T>
struct QueueLinks {
    T* queue_next = nullptr;
    T* queue_previous = nullptr;
};

/// A first-in, first-out list that owns nothing and never allocates. `T` derives from QueueLinks<T>.
template <class T>
class IntrusiveQueue {
public:
    bool empty() const { return front_ == nullptr; }
    T* front() const { return front_; }

    void push(T& item) {
        item.queue_next = nullptr;
        item.queue_previous = back_;
        (back_ != nullptr ? back_->queue_next : front_) = &item;
        back_ = &item;
    }

    void remove(T& item) {
        (item.queue_previous != nullptr ? item.queue_previous->queue_next : front_) = item.queue_next;
        (item.queue_next != nullptr ? item.queue_next->queue_previous : back_) = item.queue_previous;
    }

    /// The queue must not be empty.
    T& pop() {
        T& item = *front_;
        remove(item);
        return item;
    }

private:
    T* front_ = nullptr;
    T* back_ = nullptr;
};

}  // namespace softdpu
