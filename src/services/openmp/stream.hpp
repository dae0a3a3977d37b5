// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch.h>

#include <chrono>
#include <optional>

#include "runtime/base/clean_ups.hpp"
#include "runtime/link/net/socket.hpp"
#include "services/openmp/port.hpp"

namespace softdpu::openmp {

/// A blocking stream of bytes on a Comch connection, for one thread at a time. Throws Disconnected.
class Stream {
public:
    enum class Role : uint8_t { kServer, kClient };
    /// How long either end waits for the other to come. A device under emulation starts slowly.
    static constexpr std::chrono::seconds kPatience{30};

    /// A server takes one client. A client throws Disconnected if there is no server.
    Stream(Role role, const std::string& name);
    void await_connection();
    bool connects_within(std::chrono::milliseconds time);

    void write(const void* bytes, size_t size) {
        out_.insert(out_.end(), static_cast<const uint8_t*>(bytes), static_cast<const uint8_t*>(bytes) + size);
    }
    template <class T>
    void put(const T& value) {
        write(&value, sizeof(value));
    }
    void put_text(std::string_view text) {
        put(uint64_t{text.size()});
        write(text.data(), text.size());
    }
    size_t unsent() const { return out_.size(); }
    void flush();

    void read(void* bytes, size_t size);
    template <class T>
    T get() {
        T value{};
        read(&value, sizeof(value));
        return value;
    }
    std::string get_text();

    /// Waits for a while, and returns whether the connection is still there.
    bool linger(std::chrono::milliseconds time);

private:
    using Clock = link::Deadline::clock;
    template <class Done>
    bool wait(Done&& done, std::optional<Clock::duration> most = {});
    [[noreturn]] void hang_up();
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
    CleanUps clean_ups_;
};

}  // namespace softdpu::openmp
