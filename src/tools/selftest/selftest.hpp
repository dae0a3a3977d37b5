// SPDX-License-Identifier: Apache-2.0
// Known-answer checks of an installation, through the public API.
#pragma once

#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_mmap.h>
#include <doca_pe.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace softdpu::tool {

std::string selftest_part_names();
/// Runs one part, or all if `part` is empty. Returns the exit status.
int run_selftest(const std::string& part);

/// Thrown by a part that the profile or the side rules out.
struct NotApplicable {
    std::string reason;
};

// Each throws on failure.
void check(doca_error_t status);
/// Throws NotApplicable unless the installation has `file`, since the heavy parts are built and packaged apart.
void require_installed(const char* file, const char* part);
void expect(bool holds, const char* what);

std::vector<uint8_t> bytes_of_hex(std::string_view hex);
inline constexpr auto kIgnoreTask = [](auto*, doca_data, doca_data) {};

/// The objects that a part makes, which are destroyed in reverse order.
class Rig {
public:
    Rig();
    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;
    ~Rig();

    void defer(std::function<void()> clean_up) { clean_ups_.push_back(std::move(clean_up)); }
    /// Memory that lasts as long as the rig, and a buffer over all of it.
    doca_buf* buffer(std::vector<uint8_t> bytes, size_t data_length);
    doca_buf* room(size_t size) { return buffer(std::vector<uint8_t>(size), 0); }
    /// Connects a context, and runs it until the rig ends.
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
    std::vector<std::function<void()>> clean_ups_;
};

// The parts. Each returns a few words on what it found.
std::string selftest_aes_gcm(Rig& rig);
std::string selftest_compress(Rig& rig);
std::string selftest_core(Rig& rig);
std::string selftest_dpa(Rig& rig);
std::string selftest_ec(Rig& rig);
std::string selftest_flow(Rig& rig);
std::string selftest_grpc();
std::string selftest_link(const char* transport);
std::string selftest_openmp();
std::string selftest_rdma();
std::string selftest_sha(Rig& rig);
std::string selftest_urom();

/// The hidden command that `selftest_link` starts as its second process, and what that runs.
inline constexpr const char* kSelftestHostCommand = "selftest-host";
void selftest_host();

}  // namespace softdpu::tool
