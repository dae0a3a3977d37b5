// SPDX-License-Identifier: Apache-2.0
// What a port's frames come from and go to: a TAP, an interface or capture files.
#pragma once

#include <softdpu/flow.h>

#include <memory>
#include <span>
#include <string>

#include "libs/flow/protocol/port_setting.hpp"
#include "runtime/base/status.hpp"

namespace softdpu::flow {

/// Takes the frames that an endpoint reads, and does its waiting. Each wait gives false once the port is stopping.
class Inlet {
public:
    /// Copies the frame. It reaches the pipes when a burst is full, or at the next wait.
    virtual void add(std::span<const uint8_t> frame) = 0;
    virtual bool stopping() const = 0;
    virtual bool await_input(int fd) = 0;
    /// Waits until the program seems to have made its rules.
    virtual bool await_rules() = 0;

protected:
    ~Inlet() = default;
};

class Endpoint {
public:
    virtual ~Endpoint() = default;

    /// Runs on a thread of its own, until the input ends or the port stops.
    virtual void read(Inlet& inlet) = 0;
    /// Gives the number that went out. It runs on any number of threads, and does not wait for room.
    virtual size_t write(std::span<const softdpu_flow_packet> packets) = 0;
    virtual bool can_write() const { return true; }
};

/// The longest frame that the kernel hands over, before it is cut into segments.
inline constexpr size_t kLongestKernelFrame = 65536 + 64;

Status open_tap(const std::string& name, std::unique_ptr<Endpoint>& endpoint);
Status open_interface(const std::string& name, std::unique_ptr<Endpoint>& endpoint);

/// The entry point of libsoftdpu_flow_pcap.so, which alone links libpcap.
extern "C" [[gnu::visibility("default")]] Status softdpu_open_capture(const EndpointSetting& setting,
                                                                      std::unique_ptr<Endpoint>& endpoint);

}  // namespace softdpu::flow
