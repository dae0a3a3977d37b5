// SPDX-License-Identifier: Apache-2.0
// One process's use of UCP, as a program for a card would write it. Failures throw, unless a status is returned.
#pragma once

#include <ucp/api/ucp.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace softdpu::test {

using Packed = std::vector<uint8_t>;

void require(ucs_status_t status);

class UcpSide {
public:
    /// With or without UCP_FEATURE_EXPORTED_MEMH.
    enum Features { kForCard, kPlain };
    /// What `request_init` writes into each request.
    static constexpr uint64_t kRequestMark = 0x600DF00D;

    explicit UcpSide(Features features = kForCard);
    UcpSide(const UcpSide&) = delete;
    UcpSide& operator=(const UcpSide&) = delete;
    ~UcpSide();

    Packed address() const;
    ucp_ep_h connect(const void* address) const;

    /// With all rights, unless `protection` has some.
    ucp_mem_h map(std::span<uint8_t> memory, unsigned protection = 0);
    ucs_status_t import(const void* exported, ucp_mem_h& handle);
    void unmap(ucp_mem_h handle);
    static Packed exported(ucp_mem_h handle);
    Packed key_of(ucp_mem_h handle) const;
    ucs_status_t unpack(ucp_ep_h endpoint, const void* packed, ucp_rkey_h& key);

    /// Throws after 20 seconds.
    void progress_until(const std::function<bool()>& done) const;
    /// The result of an operation, whose request is freed.
    ucs_status_t wait(ucs_status_ptr_t request) const;

    ucp_context_h context = nullptr;
    ucp_worker_h worker = nullptr;

private:
    std::vector<ucp_mem_h> handles_;
    std::vector<ucp_rkey_h> keys_;
};

}  // namespace softdpu::test
