// SPDX-License-Identifier: Apache-2.0
// Coroutines that wait by polling, so that an algorithm reads as the sequence of its steps.
#pragma once

#include <coroutine>
#include <functional>
#include <utility>

namespace softdpu::urom::ops {

class PollCondition {
public:
    virtual bool holds() = 0;

protected:
    ~PollCondition() = default;
};

/// Runs only inside `advance`, which also throws its exceptions. Destroying it cancels the rest of its work.
class Coroutine {
public:
    struct promise_type {
        PollCondition* awaited = nullptr;

        Coroutine get_return_object() { return Coroutine(std::coroutine_handle<promise_type>::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };

    Coroutine(Coroutine&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    ~Coroutine() {
        if (handle_) handle_.destroy();
    }

    bool done() const { return handle_.done(); }

    /// Resumes the coroutine at most `waits` times. Returns whether it ran at all.
    bool advance(int waits) {
        int passed = 0;
        for (; passed < waits && !done(); ++passed) {
            PollCondition* awaited = handle_.promise().awaited;
            if (awaited != nullptr && !awaited->holds()) break;
            handle_.resume();
        }
        return passed > 0;
    }

private:
    explicit Coroutine(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

    std::coroutine_handle<promise_type> handle_;
};

/// `co_await until(poll)` gives the first result of `poll` that counts as true.
template <class Result>
class Until final : public PollCondition {
public:
    explicit Until(std::function<Result()> poll) : poll_(std::move(poll)) {}

    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<Coroutine::promise_type> coroutine) { coroutine.promise().awaited = this; }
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
