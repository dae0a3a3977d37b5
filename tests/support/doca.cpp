// SPDX-License-Identifier: Apache-2.0
#include "support/doca.hpp"

#include <doca_log.h>
#include <poll.h>

#include <chrono>
#include <cstring>
#include <mutex>
#include <random>
#include <utility>

// UCX 1.13 loses a few blocks of its own when a peer leaves, or the process exits, in the middle of a connection's
// set-up. NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __lsan_default_suppressions() { return "leak:libucs.so\nleak:libuct.so\n"; }

namespace softdpu::test {
namespace {

struct Log {
    std::mutex mutex;
    std::vector<std::string> lines;
    char buffer[4096];
};

Log& captured() {
    static Log& log = *new Log;
    return log;
}

const bool kCapturing = [] {
    const auto keep_line = [](char* line) {
        const std::lock_guard lock(captured().mutex);
        captured().lines.emplace_back(line);
        std::fputs(line, stderr);
    };
    doca_log_backend* backend = nullptr;
    doca_log_backend_create_with_buf_sdk(captured().buffer, sizeof(Log::buffer), keep_line, &backend);
    return doca_log_backend_set_sdk_level(backend, DOCA_LOG_LEVEL_WARNING) == DOCA_SUCCESS;
}();

/// Tests run side by side, and ports of one node would share their links.
class OwnNode : public testing::Environment {
    void SetUp() override {
        if (std::getenv("SOFTDPU_DIR") == nullptr)
            variable_.emplace("SOFTDPU_DIR", (folder_ = new ScratchFolder)->path());
    }
    void TearDown() override { delete folder_; }

    /// Not owned by the destructor, which the exit of a forked child runs too.
    static inline const ScratchFolder* folder_ = nullptr;
    std::optional<ScopedVariable> variable_;
};
const testing::Environment* const kOwnNode = testing::AddGlobalTestEnvironment(new OwnNode);  // NOLINT(cert-err58-cpp)

[[noreturn]] void stop_test(const std::string& why, Where where) {
    throw std::runtime_error(std::string(where.file_name()) + ":" + std::to_string(where.line()) + ": " + why);
}

}  // namespace

void ok(doca_error_t status, Where where) {
    if (status != DOCA_SUCCESS) stop_test(doca_error_get_name(status), where);
}

std::vector<std::string> take_log() {
    EXPECT_TRUE(kCapturing);
    const std::lock_guard lock(captured().mutex);
    return std::exchange(captured().lines, {});
}

void refused(doca_error_t status, doca_error_t expected, std::initializer_list<std::string_view> words, Where where) {
    const testing::ScopedTrace trace(where.file_name(), static_cast<int>(where.line()), "refused");
    EXPECT_EQ(status, expected);
    const std::vector<std::string> lines = take_log();
    ASSERT_EQ(lines.size(), 1U);
    for (const std::string_view word : words) EXPECT_THAT(lines[0], testing::HasSubstr(std::string(word)));
}

Bytes random_bytes(size_t size, uint32_t seed) {
    std::mt19937_64 random(seed);
    Bytes bytes(size);
    for (size_t i = 0; i < size; i += 8) {
        const uint64_t word = random();
        std::memcpy(&bytes[i], &word, std::min<size_t>(8, size - i));
    }
    return bytes;
}

Bytes data_of(doca_buf* buf) {
    Bytes bytes;
    for (; buf != nullptr; buf = get(doca_buf_get_next_in_list, buf)) {
        const auto* data = static_cast<const uint8_t*>(get(doca_buf_get_data, buf));
        bytes.insert(bytes.end(), data, data + get(doca_buf_get_data_len, buf));
    }
    return bytes;
}

doca_dev* open_device(const char* address) {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    doca_dev* device = nullptr;
    for (uint32_t i = 0; i < count && device == nullptr; ++i) {
        uint8_t equal = 0;
        doca_devinfo_is_equal_pci_addr(list[i], address, &equal);
        if (equal != 0) ok(doca_dev_open(list[i], &device));
    }
    ok(doca_devinfo_destroy_list(list));
    return device;
}

bool readable(int fd, int milliseconds) {
    pollfd interest{fd, POLLIN, 0};
    return ::poll(&interest, 1, milliseconds) == 1;
}

Bench::Bench(const char* address) : device(open_device(address)) {
    defer([this] { return doca_dev_close(device); });
    ok(doca_pe_create(&engine));
    defer([this] { return doca_pe_destroy(engine); });
    ok(doca_buf_inventory_create(2048, &inventory));
    defer([this] { return doca_buf_inventory_destroy(inventory); });
    ok(doca_buf_inventory_start(inventory));
}

Bench::~Bench() {
    for (; !clean_ups_.empty(); clean_ups_.pop_back()) EXPECT_EQ(clean_ups_.back()(), DOCA_SUCCESS);
}

doca_mmap* Bench::map(std::span<uint8_t> memory, uint32_t permissions) {
    doca_mmap* mmap = nullptr;
    ok(doca_mmap_create(&mmap));
    defer([mmap] { return doca_mmap_destroy(mmap); });
    ok(doca_mmap_set_memrange(mmap, memory.data(), memory.size()));
    ok(doca_mmap_set_permissions(mmap, permissions));
    ok(doca_mmap_add_dev(mmap, device));
    ok(doca_mmap_start(mmap));
    return mmap;
}

doca_buf* Bench::list(doca_mmap* mmap, std::span<uint8_t> memory, bool full, const std::vector<size_t>& cuts) {
    doca_buf* head = nullptr;
    for (size_t i = 0, begin = 0; i <= cuts.size(); ++i) {
        const size_t size = (i < cuts.size() ? cuts[i] : memory.size()) - begin;
        uint8_t* start = memory.data() + begin;
        doca_buf* buf = nullptr;
        ok(doca_buf_inventory_buf_get_by_args(inventory, mmap, start, size, start, full ? size : 0, &buf));
        if (head != nullptr) ok(doca_buf_chain_list(head, buf));
        if (head == nullptr) head = buf;
        begin += size;
    }
    defer([head] { return doca_buf_dec_refcount(head, nullptr); });
    return head;
}

doca_buf* Bench::source(Bytes bytes, const std::vector<size_t>& cuts) {
    const auto memory = keep(std::move(bytes));
    return list(map(memory), memory, true, cuts);
}

doca_buf* Bench::destination(size_t room, const std::vector<size_t>& cuts) {
    const auto memory = keep(Bytes(room, kUntouched));
    return list(map(memory), memory, false, cuts);
}

void Bench::progress_until(const std::function<bool()>& done, Where where) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (!done()) {
        if (std::chrono::steady_clock::now() > deadline) stop_test("the wait timed out", where);
        doca_pe_progress(engine);
    }
}

void Bench::drain() const {
    progress_until([this] { return get(doca_pe_get_num_inflight_tasks, engine) == 0; });
}

}  // namespace softdpu::test
