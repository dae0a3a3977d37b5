// SPDX-License-Identifier: Apache-2.0
#include "tools/selftest/selftest.hpp"

#include <fmt/format.h>

#include <charconv>
#include <chrono>
#include <stdexcept>

#include "runtime/base/run_clock.hpp"
#include "runtime/base/text.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {
namespace {

struct Part {
    std::string_view name;
    std::string (*run)();
};

template <auto part>
std::string on_rig() {
    Rig rig;
    return part(rig);
}

constexpr Part kParts[] = {
    {"core", on_rig<selftest_core>},
    {"ec", on_rig<selftest_ec>},
#ifdef SOFTDPU_HAS_CRYPTO
    {"sha", on_rig<selftest_sha>},
    {"aes_gcm", on_rig<selftest_aes_gcm>},
#else
    {"sha", []() -> std::string { throw NotApplicable{"this build has no SHA"}; }},
    {"aes_gcm", []() -> std::string { throw NotApplicable{"this build has no AES-GCM"}; }},
#endif
#ifdef SOFTDPU_HAS_COMPRESS
    {"compress", on_rig<selftest_compress>},
#else
    {"compress", []() -> std::string { throw NotApplicable{"this build has no Compress"}; }},
#endif
    {"shm", [] { return selftest_link("shm"); }},
    {"tcp", [] { return selftest_link("tcp"); }},
    {"ucx", [] { return selftest_link("ucx"); }},
    {"rdma", selftest_rdma},
    {"openmp", selftest_openmp},
#ifdef SOFTDPU_HAS_UROM
    {"urom", selftest_urom},
#else
    {"urom", []() -> std::string { throw NotApplicable{"this build has no UROM"}; }},
#endif
    {"flow", on_rig<selftest_flow>},
    {"dpa", on_rig<selftest_dpa>},
    {"grpc", selftest_grpc},
};

bool passes(const Part& part) {
    try {
        fmt::print("{:<8} ok       {}\n", part.name, part.run());
    } catch (const NotApplicable& absent) {
        fmt::print("{:<8} absent   {}\n", part.name, absent.reason);
    } catch (const std::exception& error) {
        fmt::print("{:<8} FAILED   {}\n", part.name, error.what());
        return false;
    }
    return true;
}

}  // namespace

std::string selftest_part_names() {
    std::string names;
    for (const Part& part : kParts) append_item(names, part.name);
    return names;
}

int run_selftest(const std::string& part) {
    bool found = false;
    bool passed = true;
    for (const Part& candidate : kParts) {
        if (!part.empty() && lowercase(part) != candidate.name) continue;
        found = true;
        passed &= passes(candidate);
    }
    if (found) return passed ? 0 : 1;
    fmt::print(stderr, "softdpu: there is no part {}; use one of {}\n", quote(part), selftest_part_names());
    return 2;
}

void require_installed(const char* file, const char* part) {
    if (!exists(installation_prefix() / file)) throw NotApplicable{fmt::format("this installation has no {}", part)};
}

void check(doca_error_t status) { expect(status == DOCA_SUCCESS, doca_error_get_name(status)); }

void expect(bool holds, const char* what) {
    if (!holds) throw std::runtime_error(what);
}

std::vector<uint8_t> bytes_of_hex(std::string_view hex) {
    std::vector<uint8_t> bytes(hex.size() / 2);
    for (size_t i = 0; i < bytes.size(); ++i) std::from_chars(hex.data() + 2 * i, hex.data() + 2 * i + 2, bytes[i], 16);
    return bytes;
}

Rig::Rig() {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    check(doca_devinfo_create_list(&list, &count));
    const doca_error_t opened = doca_dev_open(list[0], &device);
    doca_devinfo_destroy_list(list);
    check(opened);
    defer([this] { doca_dev_close(device); });
    check(doca_pe_create(&engine));
    defer([this] { doca_pe_destroy(engine); });
    check(doca_buf_inventory_create(64, &inventory));
    defer([this] { doca_buf_inventory_destroy(inventory); });
    check(doca_buf_inventory_start(inventory));
}

Rig::~Rig() {
    for (; !clean_ups_.empty(); clean_ups_.pop_back()) clean_ups_.back()();
}

doca_buf* Rig::buffer(std::vector<uint8_t> bytes, size_t data_length) {
    std::vector<uint8_t>& kept = memory_.emplace_back(std::move(bytes));
    doca_mmap* mmap = nullptr;
    check(doca_mmap_create(&mmap));
    defer([mmap] { doca_mmap_destroy(mmap); });
    check(doca_mmap_set_memrange(mmap, kept.data(), kept.size()));
    check(doca_mmap_add_dev(mmap, device));
    check(doca_mmap_start(mmap));
    doca_buf* buf = nullptr;
    check(
        doca_buf_inventory_buf_get_by_args(inventory, mmap, kept.data(), kept.size(), kept.data(), data_length, &buf));
    defer([buf] { doca_buf_dec_refcount(buf, nullptr); });
    return buf;
}

void Rig::start(doca_ctx* context) {
    check(doca_pe_connect_ctx(engine, context));
    check(doca_ctx_start(context));
    defer([context] { doca_ctx_stop(context); });
}

std::vector<uint8_t> Rig::data_of(const doca_buf* buf) {
    void* data = nullptr;
    size_t length = 0;
    check(doca_buf_get_data(buf, &data));
    check(doca_buf_get_data_len(buf, &length));
    return {static_cast<uint8_t*>(data), static_cast<uint8_t*>(data) + length};
}

void Rig::progress_until(const std::function<bool()>& done) const {
    const auto deadline = RunClock::now() + std::chrono::seconds(10);
    while (!done()) {
        expect(RunClock::now() < deadline, "no answer in 10 seconds");
        doca_pe_progress(engine);
    }
}

void Rig::run(doca_task* task) const {
    const doca_error_t submitted = doca_task_submit(task);
    size_t in_flight = 0;
    progress_until([&] { return doca_pe_get_num_inflight_tasks(engine, &in_flight), in_flight == 0; });
    const doca_error_t status = doca_task_get_status(task);
    doca_task_free(task);
    check(submitted);
    check(status);
}

}  // namespace softdpu::tool
