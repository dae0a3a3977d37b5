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
    static T* after(T& item) { return links(item).queue_next; }

    void push(T& item) {
        links(item) = {nullptr, back_};
        (back_ != nullptr ? links(*back_).queue_next : front_) = &item;
        back_ = &item;
    }

    void remove(T& item) {
        const auto [next, previous] = links(item);
        (previous != nullptr ? links(*previous).queue_next : front_) = next;
        (next != nullptr ? links(*next).queue_previous : back_) = previous;
    }

    /// The queue must not be empty.
    T& pop() {
        T& item = *front_;
        remove(item);
        return item;
    }

private:
    // The cast chooses T's own links, since a base class of T may have links too.
    static QueueLinks<T>& links(T& item) { return item; }

    T* front_ = nullptr;
    T* back_ = nullptr;
};

}  // namespace softdpu
