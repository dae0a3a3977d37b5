// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch.h>
#include <doca_pe.h>

#include <chrono>
#include <optional>
#include <vector>

#include "runtime/base/cleanup_stack.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/wire.hpp"
#include "services/openmp/common/local_device.hpp"

namespace softdpu::openmp {

/// A blocking stream of bytes on a Comch connection, for one thread at a time. Writes are buffered until
/// `flush`. A call throws `disconnect_error()` if the other end has gone.
class ComchStream : public WireWriter<std::vector<uint8_t>>, public BasicWireReader<ComchStream> {
public:
    enum class Role : uint8_t { kServer, kClient };
    /// How long either end waits for the other to connect. A device under emulation starts slowly.
    static constexpr std::chrono::seconds kConnectTimeout{30};

    /// A server takes one client. A client throws `disconnect_error()` if there is no server.
    ComchStream(Role role, const std::string& name);
    void await_connection();
    bool connects_within(std::chrono::milliseconds time);

    void write(const void* bytes, size_t size) { put_raw({static_cast<const char*>(bytes), size}); }
    size_t unsent() const { return out_.size(); }
    void flush();

    /// Waits for the next `size` bytes. The view lasts until the next call on the stream.
    std::string_view take(uint64_t size);
    void read(void* bytes, size_t size) { take(size).copy(static_cast<char*>(bytes), size); }
    std::string get_string() { return std::string(get_text()); }

    /// Waits for `time`, unless the connection ends first.
    bool stays_connected_for(std::chrono::milliseconds time);

private:
    template <class Done>
    bool wait(Done&& done, std::optional<RunClock::duration> timeout = {});
    [[noreturn]] void abort_connection();
    void make_server(const std::string& name);
    void make_client(const std::string& name);
    static void on_sent(doca_comch_task_send* task, doca_data, doca_data self);
    static void on_message(doca_comch_event_msg_recv*, uint8_t* bytes, uint32_t size,
                           doca_comch_connection* connection);

    doca_pe* engine_ = nullptr;
    doca_ctx* context_ = nullptr;
    doca_comch_server* server_ = nullptr;
    doca_comch_client* client_ = nullptr;
    doca_comch_connection* connection_ = nullptr;
    uint32_t max_message_ = 0;
    doca_error_t send_status_ = DOCA_SUCCESS;
    bool ended_ = false;
    std::vector<uint8_t> out_;
    std::vector<uint8_t> in_;
    size_t in_offset_ = 0;
    CleanupStack cleanups_;
};

}  // namespace softdpu::openmp
