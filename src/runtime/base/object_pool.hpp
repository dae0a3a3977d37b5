// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <new>
#include <vector>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu {

/// A pool of objects that are costly to create and serve one thread at a time. It grows to the most that were ever in
/// use at once, and must outlive its users. Thread-safe, also across fork. `acquire` throws nothing.
template <class T>
class ObjectPool {
    struct Item : T {
        std::unique_ptr<Item> next;
    };
    struct ReturnToPool {
        ObjectPool* pool = nullptr;
        void operator()(Item* item) const {
            const MutexLock lock(pool->mutex_);
            item->next = std::move(pool->first_);
            pool->first_.reset(item);
        }
    };

public:
    using Ptr = std::unique_ptr<Item, ReturnToPool>;

    /// Returns an object as its last user left it, or a new one. Null if there is no memory.
    Ptr acquire() {
        const MutexLock lock(mutex_);
        if (first_ == nullptr) return Ptr(new (std::nothrow) Item(), {this});
        Item* item = first_.release();
        first_ = std::move(item->next);
        return Ptr(item, {this});
    }

    /// Makes sure that `count` objects can be acquired without allocating, if there is memory for them.
    void reserve(size_t count) {
        std::vector<Ptr> held(count);
        for (Ptr& object : held) object = acquire();
    }

private:
    /// Runs in a forked child, which has one thread. Abandons the free list if another thread was changing it.
    void recover() SOFTDPU_UNCHECKED_LOCKING {
        if (mutex_.recover()) keep_forever(first_.release());
    }

    Mutex mutex_;
    std::unique_ptr<Item> first_ SOFTDPU_GUARDED_BY(mutex_);
    Hook after_fork_{ProcessEvent::kForked, [this] { recover(); }};
};

}  // namespace softdpu
