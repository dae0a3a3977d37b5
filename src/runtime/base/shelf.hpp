// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <new>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu {

/// Lends objects that are costly to make and serve one thread at a time. It keeps as many as were ever out at once, and
/// must outlive its loans. Thread-safe, also across fork, and throws nothing.
template <class T>
class Shelf {
    struct Item : T {
        std::unique_ptr<Item> next;
    };
    struct GiveBack {
        Shelf* shelf = nullptr;
        void operator()(Item* item) const {
            const MutexLock lock(shelf->mutex_);
            item->next = std::move(shelf->first_);
            shelf->first_.reset(item);
        }
    };

public:
    using Loan = std::unique_ptr<Item, GiveBack>;

    /// An object as its last borrower left it, or a new one. Null if there is no memory.
    Loan borrow() {
        const MutexLock lock(mutex_);
        if (first_ == nullptr) return Loan(new (std::nothrow) Item(), {this});
        Item* item = first_.release();
        first_ = std::move(item->next);
        return Loan(item, {this});
    }

private:
    /// The child has one thread. It gives up a list that another was changing.
    void recover() SOFTDPU_UNCHECKED_LOCKING {
        if (mutex_.recover()) keep_forever(first_.release());
    }

    Mutex mutex_;
    std::unique_ptr<Item> first_ SOFTDPU_GUARDED_BY(mutex_);
    Hook after_fork_{Moment::kForked, [this] { recover(); }};
};

}  // namespace softdpu
