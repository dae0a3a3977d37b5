// SPDX-License-Identifier: Apache-2.0
// The plugin in one worker: it decodes the commands of the worker's hosts, and routes the messages for their ranks.
#pragma once

#include <doca_urom_plugin.h>

#include "runtime/link/net/socket.hpp"
#include "services/urom/ops/plugin/host_ranks.hpp"

namespace softdpu::urom::ops {

class OpsPlugin {
public:
    explicit OpsPlugin(urom_worker_ctx& worker);
    OpsPlugin(const OpsPlugin&) = delete;
    OpsPlugin& operator=(const OpsPlugin&) = delete;
    ~OpsPlugin();

    const std::vector<uint8_t>& address() const { return transport_.address(); }
    void command(uint64_t host, const urom_worker_cmd& command);
    void host_gone(uint64_t host);
    void cut_fabric() { transport_.cut_off(); }
    void progress();
    /// Moves the pending notifications to `list`. Returns whether there were any.
    bool take_replies(ucs_list_link_t& list);
    /// As softdpu_urom_plugin_arm.
    Status arm(int& descriptor, int& milliseconds);

private:
    std::pair<const void*, std::vector<BufferKey>> look_up(uint32_t rank) const;
    void reply(uint64_t host, uint64_t context, Status status, link::Bytes body);

    urom_worker_ctx& worker_;
    uint64_t id_ = 0;
    AmTransport transport_;
    std::map<uint64_t, HostRanks> hosts_;
    ucs_list_link_t replies_{};
    link::Deadline spin_until_;
};

}  // namespace softdpu::urom::ops
