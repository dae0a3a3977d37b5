// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/flow/translator.hpp"

#include "runtime/base/log_backend.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/text_file.hpp"

namespace softdpu::flow_server {
namespace {

constexpr size_t kMaxMessageSize = 4096;

/// Collects the warnings and errors that are logged during this thread's request.
thread_local std::string* captured_log = nullptr;

void capture_line(uint32_t /*level*/, std::string_view line) {
    if (captured_log != nullptr && captured_log->size() < kMaxMessageSize)
        *captured_log += line.substr(line.find("] ") + 2);
}

}  // namespace

std::string last_cause(softdpu::Status status) {
    return valid_utf8(*last_error() != '\0' ? last_error() : status_name(status));
}

void forget_log() { captured_log->clear(); }

FlowTranslator::FlowTranslator(std::vector<PortDevice> devices) : devices_(std::move(devices)) {
    instance_ = this;
    sdk_log().add(capture_line, {DOCA_LOG_LEVEL_CRIT, DOCA_LOG_LEVEL_WARNING});
}

softdpu::Status FlowTranslator::run(const char* method, const std::function<void()>& handler, std::string& message) {
    const CallScope scope(method);
    std::string log;
    captured_log = &log;
    const softdpu::Status status = status_of([&] {
        const MutexLock lock(mutex_);
        handler();
    });
    captured_log = nullptr;
    // The library logs some failures only the first time.
    message = log.empty() && status != DOCA_SUCCESS ? last_cause(status) : valid_utf8(trimmed(log));
    return status;
}

}  // namespace softdpu::flow_server
