// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <vector>

#include "services/openmp/common/comch_stream.hpp"

namespace softdpu::openmp {

/// The host's end of a command queue. Calls add commands, and `finish` has the device execute them in one round trip.
class CommandQueue {
public:
    CommandQueue(const std::string& device_name, uint32_t number);

    /// The caller may change the bytes as soon as this returns.
    void write(uint64_t to, const void* from, size_t size);
    /// The bytes arrive by the end of `finish`.
    void read(void* to, uint64_t from, size_t size);
    void launch(uint64_t kernel, const std::vector<uint64_t>& words);
    void send(const DeviceCommand& command) { stream_.put(command); }
    void look_up(uint64_t image, std::string_view symbol, uint64_t& address);

    void finish();
    /// These three call `finish` themselves.
    uint64_t allocate(size_t size);
    uint64_t load(uint64_t address, size_t size, std::string_view search_path, std::string& problem);
    bool open_queue(uint32_t number);
    /// Sends what is queued, and waits for no reply.
    void post() { stream_.flush(); }

    const uint32_t index;
    uint64_t kernels_launched = 0;

private:
    struct PendingRead {
        void* to;
        size_t size;
    };
    void finish(std::string* text);
    void copy_by_dma(DeviceCommand::Kind kind, uint64_t device, const void* host, size_t size);
    void limit_batch();

    ComchStream stream_;
    std::vector<PendingRead> results_;
    size_t result_bytes_ = 0;
};

/// Prints the output that was collected from a device on another machine.
void show_output(const std::string& out, const std::string& err);

}  // namespace softdpu::openmp
