// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <net/if.h>

#include <array>

#include "runtime/base/private_descriptor.hpp"
#include "runtime/netdev/netdev.hpp"

namespace softdpu::netdev {

/// What TAPs and interfaces share: a descriptor whose frames each follow a virtio header, and buffers to read them
/// into.
class KernelNetdev : public Netdev {
public:
    KernelNetdev(const KernelNetdev&) = delete;
    KernelNetdev& operator=(const KernelNetdev&) = delete;
    ~KernelNetdev() override;

    void read(FrameReceiver& receiver) final;
    bool takes(const VirtioHeader& offload) override;
    int descriptor() const final { return fd_.get(); }

protected:
    /// `longest` is the longest frame that the kernel may hand over.
    KernelNetdev(std::string name, PrivateDescriptor fd, size_t longest);

    /// Reads at most kBurst frames into the buffers, and adds them. Returns false if it has stopped for want of more,
    /// or for an error, as `errno` says.
    virtual bool read_burst(FrameReceiver& receiver) = 0;
    /// Has room for a VLAN tag and kHeadroom in front of it.
    std::span<uint8_t> buffer(size_t index) const;
    /// Where the kernel is to put a virtio header and its frame, so that the frame lands in `buffer`.
    std::span<uint8_t> buffer_with_header(size_t index) const;
    /// Moves that header out of the headroom, which the steering may overwrite.
    VirtioHeader& take_header(size_t index);

    const std::string name_;
    const PrivateDescriptor fd_;

private:
    size_t longest_;
    size_t stride_;
    uint8_t* memory_;
    std::array<VirtioHeader, kBurst> headers_{};
};

/// A request about the interface with this name.
ifreq interface_request(const std::string& name);

}  // namespace softdpu::netdev
