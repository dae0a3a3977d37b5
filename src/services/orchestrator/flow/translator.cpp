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

FlowTranslator::FlowTranslator(std::vector<doca_devinfo*> devices) : devices_(std::move(devices)) {
    instance_ = this;
    sdk_log().add(capture_line, {DOCA_LOG_LEVEL_CRIT, DOCA_LOG_LEVEL_WARNING});
}

void FlowTranslator::serve(const char* method, Reply& reply, const std::function<void()>& handler) {
    const CallScope scope(method);
    std::string message;
    captured_log = &message;
    doca_error_t status = DOCA_SUCCESS;
    try {
        const MutexLock lock(mutex_);
        handler();
    } catch (const Error& error) {
        status = report(error);
    } catch (const std::bad_alloc&) {
        status = DOCA_ERROR_NO_MEMORY;
    }
    captured_log = nullptr;
    reply.set_success(status == DOCA_SUCCESS);
    reply.set_result(status);
    // The library logs some failures only the first time.
    if (message.empty() && status != DOCA_SUCCESS) message = status_name(status);
    if (!message.empty()) reply.set_message(valid_utf8(trimmed(message)));
}

}  // namespace softdpu::flow_server
