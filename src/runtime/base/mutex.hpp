// SPDX-License-Identifier: Apache-2.0
// Locks that clang's -Wthread-safety can check. docs/internals/threads.md says who holds which.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#ifdef __clang__
#define SOFTDPU_LOCKING(attribute) __attribute__((attribute))
#else
#define SOFTDPU_LOCKING(attribute)
#endif
#define SOFTDPU_CAPABILITY SOFTDPU_LOCKING(capability("mutex"))
#define SOFTDPU_GUARDED_BY(mutex) SOFTDPU_LOCKING(guarded_by(mutex))
#define SOFTDPU_REQUIRES(mutex) SOFTDPU_LOCKING(requires_capability(mutex))
#define SOFTDPU_ACQUIRE(...) SOFTDPU_LOCKING(acquire_capability(__VA_ARGS__))
#define SOFTDPU_RELEASE(...) SOFTDPU_LOCKING(release_capability(__VA_ARGS__))
#define SOFTDPU_TRY_ACQUIRE SOFTDPU_LOCKING(try_acquire_capability(true))
/// For a function whose locking the analysis cannot follow. Say why beside it.
#define SOFTDPU_UNCHECKED_LOCKING SOFTDPU_LOCKING(no_thread_safety_analysis)

namespace softdpu {

/// The lock of one object. A forked child may find it held for ever, and so must not use that object
/// unless it recovers the lock.
class SOFTDPU_CAPABILITY Mutex {
public:
    void lock() SOFTDPU_ACQUIRE() { mutex_.lock(); }
    bool try_lock() SOFTDPU_TRY_ACQUIRE { return mutex_.try_lock(); }
    void unlock() SOFTDPU_RELEASE() { mutex_.unlock(); }

    /// For a hook of ProcessEvent::kForked. Resets the lock and returns whether it was held, in which case the data
    /// that it guards may be inconsistent.
    bool recover();

private:
    std::mutex mutex_;
};

/// The lock of a table that the whole process shares. `fork` waits until no other thread holds one, so the child finds
/// the table whole and the lock free. Never hold one while waiting for a peer. It is recursive, and must never be
/// destroyed.
class SOFTDPU_CAPABILITY ProcessMutex {
public:
    constexpr ProcessMutex() = default;
    void lock() SOFTDPU_ACQUIRE();
    void unlock() SOFTDPU_RELEASE();

    /// For `fork`. The locks have no order, so `lock_all` tries each, and backs off if one is busy.
    static void lock_all();
    static void unlock_all();

private:
    bool acquire(bool waits);
    void release();

    std::mutex mutex_;
    std::atomic<const void*> holder_{nullptr};
    uint32_t depth_ = 0;
    std::atomic<bool> listed_{false};
    ProcessMutex* next_ = nullptr;
};

/// `std::unique_lock`, with the annotations.
template <class Lockable>
class SOFTDPU_LOCKING(scoped_lockable) MutexLock {
public:
    explicit MutexLock(Lockable& mutex) SOFTDPU_ACQUIRE(mutex) : mutex_(mutex) { mutex.lock(); }
    MutexLock(const MutexLock&) = delete;
    MutexLock& operator=(const MutexLock&) = delete;
    ~MutexLock() SOFTDPU_RELEASE() {
        if (held_) mutex_.unlock();
    }

    void unlock() SOFTDPU_RELEASE() {
        held_ = false;
        mutex_.unlock();
    }
    void lock() SOFTDPU_ACQUIRE() {
        mutex_.lock();
        held_ = true;
    }

private:
    Lockable& mutex_;
    bool held_ = true;
};

}  // namespace softdpu
