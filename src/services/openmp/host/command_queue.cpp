// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/command_queue.hpp"

#include <stdio_ext.h>

#include <cstdio>

#include "services/openmp/common/dma.hpp"

namespace softdpu::openmp {

void show_output(const std::string& out, const std::string& err) {
    std::fwrite(out.data(), 1, out.size(), stdout);
    std::fwrite(err.data(), 1, err.size(), stderr);
}

CommandQueue::CommandQueue(const std::string& device_name, uint32_t number)
    : index(number), stream_(ComchStream::Role::kClient, queue_name(device_name, number)) {
    stream_.await_connection();
}

void CommandQueue::copy_by_dma(DeviceCommand::Kind kind, uint64_t device, const void* host, size_t size) {
    const HostExport exported(host, size, kind == DeviceCommand::kDmaRead);
    send({kind, device, size});
    stream_.put_text(exported.descriptor());
    finish();
}

void CommandQueue::limit_batch() {
    if (stream_.unsent() + result_bytes_ > 1 << 20) finish();
}

void CommandQueue::write(uint64_t to, const void* from, size_t size) {
    if (size > kInlineLimit) return copy_by_dma(DeviceCommand::kDmaWrite, to, from, size);
    send({DeviceCommand::kWrite, to, size});
    stream_.write(from, size);
    limit_batch();
}

void CommandQueue::read(void* to, uint64_t from, size_t size) {
    if (size > kInlineLimit) return copy_by_dma(DeviceCommand::kDmaRead, from, to, size);
    send({DeviceCommand::kRead, from, size});
    results_.push_back({to, size});
    result_bytes_ += size;
    limit_batch();
}

void CommandQueue::launch(uint64_t kernel, const std::vector<uint64_t>& words) {
    // What the program has printed comes before what the kernel prints.
    if (::__fpending(stdout) > 0) std::fflush(stdout);
    send({DeviceCommand::kLaunch, kernel, words.size()});
    stream_.write(words.data(), words.size() * sizeof(uint64_t));
}

void CommandQueue::look_up(uint64_t image, std::string_view symbol, uint64_t& address) {
    send({DeviceCommand::kLookUp, image});
    stream_.put_text(symbol);
    results_.push_back({&address, sizeof(address)});
}

uint64_t CommandQueue::allocate(size_t size) {
    uint64_t address = 0;
    send({DeviceCommand::kAllocate, size});
    results_.push_back({&address, sizeof(address)});
    finish();
    return address;
}

uint64_t CommandQueue::load(uint64_t address, size_t size, std::string_view search_path, std::string& problem) {
    uint64_t handle = 0;
    send({DeviceCommand::kLoad, address, size});
    stream_.put_text(search_path);
    results_.push_back({&handle, sizeof(handle)});
    finish(&problem);
    return handle;
}

bool CommandQueue::open_queue(uint32_t number) {
    uint8_t opened = 0;
    send({DeviceCommand::kOpenQueue, number});
    results_.push_back({&opened, sizeof(opened)});
    finish();
    return opened != 0;
}

void CommandQueue::finish() {
    if (stream_.unsent() > 0) finish(nullptr);
}

void CommandQueue::finish(std::string* text) {
    send({DeviceCommand::kReply});
    stream_.flush();
    for (const PendingRead& result : results_) stream_.read(result.to, result.size);
    results_.clear();
    result_bytes_ = 0;
    if (text != nullptr) *text = stream_.get_string();
    if (stream_.get<uint8_t>() == 0) return;
    const std::string out = stream_.get_string();
    show_output(out, stream_.get_string());
}

}  // namespace softdpu::openmp
