// SPDX-License-Identifier: Apache-2.0
// Coroutines that wait by polling, so that an algorithm reads as the sequence of its steps.
#pragma once

#include <coroutine>
#include <functional>
#include <utility>

namespace softdpu::urom::ops {

class Condition {
public:
    virtual bool holds() = 0;

protected:
    ~Condition() = default;
};

/// Runs only within `advance`, from which its exceptions come. Destroying it abandons the rest.
class Routine {
public:
    struct promise_type {
        Condition* awaited = nullptr;

        Routine get_return_object() { return Routine(std::coroutine_handle<promise_type>::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };

    Routine(Routine&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    ~Routine() {
        if (handle_) handle_.destroy();
    }

    bool done() const { return handle_.done(); }

    /// Passes at most `waits` waits, and says whether it passed any.
    bool advance(int waits) {
        int passed = 0;
        for (; passed < waits && !done(); ++passed) {
            Condition* awaited = handle_.promise().awaited;
            if (awaited != nullptr && !awaited->holds()) break;
            handle_.resume();
        }
        return passed > 0;
    }

private:
    explicit Routine(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

    std::coroutine_handle<promise_type> handle_;
};

/// `co_await until(poll)` gives the first result of `poll` that counts as true.
template <class Result>
class Until final : public Condition {
public:
    explicit Until(std::function<Result()> poll) : poll_(std::move(poll)) {}

    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<Routine::promise_type> routine) { routine.promise().awaited = this; }
    Result await_resume() { return std::move(result_); }

private:
    bool holds() override {
        result_ = poll_();
        return static_cast<bool>(result_);
    }

    std::function<Result()> poll_;
    Result result_{};
};

/// Keep the closure out of the coroutine's body: GCC 12 mishandles one in an await expression.
template <class Poll>
auto until(Poll poll) {
    return Until<std::invoke_result_t<Poll>>(poll);
}

}  // namespace softdpu::urom::ops
