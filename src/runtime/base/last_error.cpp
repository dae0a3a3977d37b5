// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/last_error.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <utility>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/log.hpp"

namespace softdpu {

struct ErrorRecord {
    Status status;
    const char* subject;
    const char* raised_in;  ///< The C function in which the failure arose.
    /// The C function whose result the failure may still explain: `raised_in`, and then each caller that it returns to.
    const char* open_in;
    deferred_error::Format format;  ///< Null if `bytes` holds the text, and not a closure.
    alignas(std::max_align_t) char bytes[deferred_error::kMaxSize];
};

namespace {

// The records are not thread-local, because a process has room for few such bytes in a library that it loads with
// dlopen. A thread takes one at its first failure. While all are taken, other threads' failures have no reason.
constexpr size_t kErrorRecords = 4096;
constinit std::array<ErrorRecord, kErrorRecords> error_records{};
constinit std::array<std::atomic<bool>, kErrorRecords> error_record_taken{};

__thread ErrorRecord* thread_error __attribute__((tls_model("initial-exec")));
pthread_key_t thread_error_key;

ErrorRecord* take_record() {
    for (size_t i = 0; i < kErrorRecords; ++i) {
        if (error_record_taken[i].load(std::memory_order_relaxed) || error_record_taken[i].exchange(true)) continue;
        mark_acquired(&error_records[i]);
        return &error_records[i];
    }
    return nullptr;
}

void release_record(ErrorRecord* record) {
    mark_released(record);
    error_record_taken[record - error_records.data()] = false;
}

void set_thread_error(ErrorRecord* record) {
    if (ErrorRecord* old = std::exchange(thread_error, record)) release_record(old);
    ::pthread_setspecific(thread_error_key, record);
}

[[gnu::constructor(101)]] void release_records_at_thread_exit() {
    ::pthread_key_create(&thread_error_key, [](void*) { set_thread_error(nullptr); });
}

}  // namespace

void* deferred_error::begin(Status status, Format format) noexcept {
    if (thread_error == nullptr) set_thread_error(take_record());
    ErrorRecord* record = thread_error;
    if (record == nullptr) return nullptr;
    record->status = status;
    record->subject = current_subject;
    record->raised_in = record->open_in = current_call;
    record->format = format;
    return record->bytes;
}

size_t deferred_error::format_into(char* out, size_t room, fmt::string_view format, fmt::format_args args) {
    return fmt::vformat_to_n(out, room, format, args).size;
}

void set_last_error(Status status, std::string_view text) noexcept {
    if (auto* bytes = static_cast<char*>(deferred_error::begin(status, nullptr)))
        bytes[text.copy(bytes, deferred_error::kMaxSize - 1)] = '\0';
}

const char* last_error() noexcept {
    ErrorRecord* record = thread_error;
    if (record == nullptr) return "";
    if (const deferred_error::Format format = std::exchange(record->format, nullptr)) {
        char message[deferred_error::kMaxSize];
        const size_t length = std::min(format(record->bytes, message, sizeof(message)), sizeof(message));
        const bool has_subject = record->subject != nullptr;
        *fmt::format_to_n(record->bytes, sizeof(record->bytes) - 1, "{}{}{} ({})", has_subject ? record->subject : "",
                          has_subject ? ": " : "", std::string_view(message, length), status_name(record->status))
             .out = '\0';
    }
    return record->bytes;
}

void note_failed_call(Status status, const char* caller) noexcept {
    if (status == DOCA_ERROR_IN_PROGRESS) return;  // A start or stop that goes on has not failed.
    if (thread_error == nullptr || thread_error->open_in != current_call)
        std::ignore = fail_quietly(status, "{}", status_description(status));
    if (thread_error != nullptr) thread_error->open_in = caller;
}

ErrorRecord* save_last_error(Status status, const char* subject) noexcept {
    ErrorRecord* last = thread_error;
    if (last == nullptr || last->open_in == nullptr || last->open_in != current_call) return nullptr;
    // The engine may have changed the status, as a card's hardware gives IO_FAILED for every fault.
    if (last->status != status && (last->subject != subject || last->raised_in != current_call)) return nullptr;
    last->open_in = nullptr;
    ErrorRecord* copy = take_record();
    if (copy != nullptr) *copy = *last;
    return copy;
}

void restore_last_error(ErrorRecord& record) noexcept { set_thread_error(&record); }

}  // namespace softdpu
