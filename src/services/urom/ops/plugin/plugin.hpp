// SPDX-License-Identifier: Apache-2.0
// The plugin in one worker: it decodes the commands of the worker's hosts, and routes the messages for their ranks.
#pragma once

#include <doca_urom_plugin.h>

#include "runtime/link/net/socket.hpp"
#include "services/urom/ops/plugin/member.hpp"

namespace softdpu::urom::ops {

class Plugin {
public:
    explicit Plugin(urom_worker_ctx& worker);
    Plugin(const Plugin&) = delete;
    Plugin& operator=(const Plugin&) = delete;
    ~Plugin();

    const std::vector<uint8_t>& address() const { return fabric_.address(); }
    void command(uint64_t host, const urom_worker_cmd& command);
    void host_gone(uint64_t host);
    void progress();
    /// Moves the answers to `list`, and says whether there were any.
    bool take_answers(ucs_list_link_t& list);
    /// As softdpu_urom_plugin_arm.
    Status arm(int& descriptor, int& milliseconds);

private:
    /// A host's connection is at most one rank.
    struct Host {
        std::vector<std::unique_ptr<link::Import>> imports;  ///< Until it joins.
        std::unique_ptr<Member> member;
    };

    void execute(uint64_t host, const urom_worker_cmd& command);
    void join(uint64_t host, const Join& join);
    std::vector<BufferKey> keys_of(uint32_t rank) const;
    void answer(uint64_t host, uint64_t context, Status status, link::Bytes body);

    urom_worker_ctx& worker_;
    uint64_t id_ = 0;
    Fabric fabric_;
    std::map<uint64_t, Host> hosts_;
    ucs_list_link_t answers_{};
    link::Deadline awake_until_;
};

}  // namespace softdpu::urom::ops
