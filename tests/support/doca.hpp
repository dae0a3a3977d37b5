// SPDX-License-Identifier: Apache-2.0
// What tests of the public API share.
#pragma once

#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_mmap.h>
#include <doca_pe.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <source_location>
#include <span>
#include <string>
#include <vector>

#include "support/scratch.hpp"

inline void PrintTo(doca_error_t status, std::ostream* out) { *out << doca_error_get_name(status); }

namespace softdpu::test {

using Bytes = std::vector<uint8_t>;
using Where = std::source_location;

/// Throws, and so ends the test, unless the call succeeded.
void ok(doca_error_t status, Where where = Where::current());

/// The SDK's log lines since the last call. They also go to stderr.
std::vector<std::string> take_log();

/// Expects the code, and that exactly one line was logged since the last look, with each of `words` in it.
void refused(doca_error_t status, doca_error_t expected, std::initializer_list<std::string_view> words = {},
             Where where = Where::current());

/// The value that a getter writes through its last argument.
template <class T, class Object, class Argument>
T get(doca_error_t (*getter)(Object*, T*), Argument* object, Where where = Where::current()) {
    T value{};
    ok(getter(object, &value), where);
    return value;
}

Bytes random_bytes(size_t size, uint32_t seed);
/// The data of a whole list.
Bytes data_of(doca_buf* buf);
doca_dev* open_device(const char* address);
/// Whether `fd` becomes readable within the time.
bool readable(int fd, int milliseconds);

/// A device, a progress engine and an inventory, and whatever a test makes with them. All is destroyed in reverse
/// order, and each destruction must succeed.
class Bench {
public:
    explicit Bench(const char* address = "03:00.0");
    Bench(const Bench&) = delete;
    Bench& operator=(const Bench&) = delete;
    ~Bench();

    void defer(std::function<doca_error_t()> clean_up) { clean_ups_.push_back(std::move(clean_up)); }
    std::span<uint8_t> keep(Bytes bytes) { return memory_.emplace_back(std::move(bytes)); }
    doca_mmap* map(std::span<uint8_t> memory, uint32_t permissions = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    /// A list over `memory`, which `mmap` covers, cut at the given ascending offsets. It is full of data, or empty.
    doca_buf* list(doca_mmap* mmap, std::span<uint8_t> memory, bool full, const std::vector<size_t>& cuts = {});
    doca_buf* source(Bytes bytes, const std::vector<size_t>& cuts = {});
    /// Filled with kUntouched.
    doca_buf* destination(size_t room, const std::vector<size_t>& cuts = {});
    /// Throws after 20 seconds.
    void progress_until(const std::function<bool()>& done, Where where = Where::current()) const;
    void drain() const;

    static constexpr uint8_t kUntouched = 0xA5;
    doca_dev* device = nullptr;
    doca_pe* engine = nullptr;
    doca_buf_inventory* inventory = nullptr;

private:
    std::deque<Bytes> memory_;
    std::vector<std::function<doca_error_t()>> clean_ups_;
};

}  // namespace softdpu::test
