// SPDX-License-Identifier: Apache-2.0
#include "tools/selftest/selftest.hpp"

#include <charconv>
#include <chrono>

#include "runtime/base/run_clock.hpp"

namespace softdpu::tool {

void skip(std::string_view reason) { throw Error(DOCA_ERROR_NOT_SUPPORTED, "{}", reason); }

void expect(bool holds, const char* what) {
    if (!holds) throw Error(DOCA_ERROR_UNEXPECTED, "{}", what);
}

void check(doca_error_t status) { expect(status == DOCA_SUCCESS, doca_error_get_name(status)); }

std::filesystem::path require_installed(const char* file, const char* part) {
    const std::filesystem::path own_folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    std::filesystem::path path = own_folder.parent_path().parent_path() / file;
    if (!exists(path)) skip(fmt::format("this installation has no {}", part));
    return path;
}

std::vector<uint8_t> bytes_of_hex(std::string_view hex) {
    std::vector<uint8_t> bytes(hex.size() / 2);
    for (size_t i = 0; i < bytes.size(); ++i) std::from_chars(hex.data() + 2 * i, hex.data() + 2 * i + 2, bytes[i], 16);
    return bytes;
}

Fixture::Fixture() {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    check(doca_devinfo_create_list(&list, &count));
    const doca_error_t opened = doca_dev_open(list[0], &device);
    std::ignore = doca_devinfo_destroy_list(list);
    check(opened);
    defer(doca_dev_close, device);
    check(doca_pe_create(&engine));
    defer(doca_pe_destroy, engine);
    check(doca_buf_inventory_create(64, &inventory));
    defer(doca_buf_inventory_destroy, inventory);
    check(doca_buf_inventory_start(inventory));
}

doca_mmap* Fixture::register_memory(void* address, size_t length, uint32_t permissions) {
    doca_mmap* mmap = nullptr;
    check(doca_mmap_create(&mmap));
    defer(doca_mmap_destroy, mmap);
    check(doca_mmap_set_memrange(mmap, address, length));
    check(doca_mmap_set_permissions(mmap, permissions));
    check(doca_mmap_add_dev(mmap, device));
    check(doca_mmap_start(mmap));
    return mmap;
}

doca_buf* Fixture::buffer(std::vector<uint8_t> bytes, size_t data_length) {
    std::vector<uint8_t>& kept = memory_.emplace_back(std::move(bytes));
    doca_mmap* mmap = register_memory(kept.data(), kept.size(), DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    doca_buf* buf = nullptr;
    check(
        doca_buf_inventory_buf_get_by_args(inventory, mmap, kept.data(), kept.size(), kept.data(), data_length, &buf));
    defer(doca_buf_dec_refcount, buf, nullptr);
    return buf;
}

void Fixture::start(doca_ctx* context) {
    check(doca_pe_connect_ctx(engine, context));
    check(doca_ctx_start(context));
    defer(doca_ctx_stop, context);
}

std::vector<uint8_t> Fixture::data_of(const doca_buf* buf) {
    void* data = nullptr;
    size_t length = 0;
    check(doca_buf_get_data(buf, &data));
    check(doca_buf_get_data_len(buf, &length));
    return {static_cast<uint8_t*>(data), static_cast<uint8_t*>(data) + length};
}

void Fixture::progress_until(const std::function<bool()>& done) const {
    const auto deadline = RunClock::now() + std::chrono::seconds(10);
    while (!done()) {
        expect(RunClock::now() < deadline, "no answer in 10 seconds");
        doca_pe_progress(engine);
    }
}

void Fixture::run(doca_task* task) const {
    const doca_error_t submitted = doca_task_submit(task);
    size_t in_flight = 0;
    progress_until([&] {
        check(doca_pe_get_num_inflight_tasks(engine, &in_flight));
        return in_flight == 0;
    });
    const doca_error_t status = doca_task_get_status(task);
    doca_task_free(task);
    check(submitted);
    check(status);
}

}  // namespace softdpu::tool
