// SPDX-License-Identifier: Apache-2.0
// Known-answer checks of an installation, through the public API.
#pragma once

#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_mmap.h>
#include <doca_pe.h>

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/cleanup_stack.hpp"
#include "runtime/base/error.hpp"

namespace softdpu::tool {

/// Ends a part that the profile or the installation rules out, by throwing an Error with DOCA_ERROR_NOT_SUPPORTED.
[[noreturn]] void skip(std::string_view reason);
// These two fail the part by throwing an Error.
void expect(bool holds, const char* what);
void check(doca_error_t status);
/// Returns the path of a file of the installation. Skips the part if it is absent, as heavy parts are packaged apart.
std::filesystem::path require_installed(const char* file, const char* part);

std::vector<uint8_t> bytes_of_hex(std::string_view hex);
inline constexpr auto kIgnoreTask = [](auto*, doca_data, doca_data) {};

/// A device, a progress engine and an inventory for one part. It destroys what the part makes, in reverse order.
class Fixture {
public:
    Fixture();

    /// Calls `release(arguments...)` when the fixture ends. The part has its verdict by then, so the result is ignored.
    void defer(auto release, auto... arguments) {
        cleanups_.add([=] { static_cast<void>(release(arguments...)); });
    }
    doca_mmap* register_memory(void* address, size_t length, uint32_t permissions);
    /// Returns a buffer over a copy of `bytes`, which lasts as long as the fixture.
    doca_buf* buffer(std::vector<uint8_t> bytes, size_t data_length);
    doca_buf* empty_buffer(size_t size) { return buffer(std::vector<uint8_t>(size), 0); }
    /// Connects a context, and runs it until the fixture ends.
    void start(doca_ctx* context);
    static std::vector<uint8_t> data_of(const doca_buf* buf);
    void progress_until(const std::function<bool()>& done) const;
    /// Submits a task whose callbacks do nothing, waits for it and frees it.
    void run(doca_task* task) const;

    doca_dev* device = nullptr;
    doca_pe* engine = nullptr;
    doca_buf_inventory* inventory = nullptr;

private:
    std::vector<std::vector<uint8_t>> memory_;
    CleanupStack cleanups_;
};

// The parts. Each returns a few words on what it found.
std::string selftest_aes_gcm(Fixture& fixture);
std::string selftest_compress(Fixture& fixture);
std::string selftest_core(Fixture& fixture);
std::string selftest_ct(Fixture& fixture);
std::string selftest_dpa(Fixture& fixture);
std::string selftest_ec(Fixture& fixture);
std::string selftest_eth(Fixture& fixture);
std::string selftest_flow(Fixture& fixture);
std::string selftest_grpc();
std::string selftest_link(const char* transport);
std::string selftest_openmp();
std::string selftest_rdma();
std::string selftest_sha(Fixture& fixture);
std::string selftest_switch(Fixture& fixture);
std::string selftest_urom();

/// `selftest_link` starts this program again with this flag, to run `selftest_link_host`.
inline constexpr const char* kHostSideFlag = "--host-side";
void selftest_link_host();

}  // namespace softdpu::tool
