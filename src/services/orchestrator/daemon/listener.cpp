// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/listener.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/text_file.hpp"
#include "services/orchestrator/daemon/daemon_log.hpp"

namespace softdpu::orchestrator {
namespace {

/// Stops one word past the limit, which is enough to be refused.
std::vector<std::string> split_at_spaces(std::string_view line) {
    std::vector<std::string> words;
    for (size_t start = 0; !line.empty() && start <= line.size() && words.size() <= InstanceTable::kMaxArguments;) {
        const size_t end = std::min(line.find(' ', start), line.size());
        words.emplace_back(line.substr(start, end - start));
        start = end + 1;
    }
    return words;
}

/// Puts the outcome of `body` in the reply: the warning that it returns, or the exception that it throws.
template <class Body>
grpc::Status answer(const char* call, ::Status& reply, Body body) {
    try {
        reply.set_error_msg(valid_utf8(body()));
    } catch (const std::exception& error) {
        const std::string_view text = error.what();
        daemon_log("{} failed: {}", call, text.substr(0, text.find("; its last lines")));
        reply.set_is_error(true);
        reply.set_error_msg(valid_utf8(text));
    }
    return {};
}

}  // namespace

softdpu::Status DaemonListener::start() {
    grpc::Service* const services[] = {static_cast<DocaOrchestrator::Service*>(this),
                                       static_cast<v1::Instances::Service*>(this)};
    HostPort address = config_.address;
    SOFTDPU_TRY(server_.start(address, services, [](const std::string& text) { daemon_log("{}", text); }));
    config_.address.port = address.port;
    return DOCA_SUCCESS;
}

grpc::Status DaemonListener::GetProgramList(grpc::ServerContext*, const ProgramListReq*, ProgramList* list) {
    for (const ProgramConfig& program : config_.programs) list->add_program_names(program.name);
    return {};
}

grpc::Status DaemonListener::Create(grpc::ServerContext* context, const Args* request, RichStatus* reply) {
    return create(*context, request->program_name(), split_at_spaces(request->cmdline()), request->port(), *reply);
}

grpc::Status DaemonListener::Start(grpc::ServerContext* context, const v1::StartRequest* request, RichStatus* reply) {
    return create(*context, request->program_name(), {request->arguments().begin(), request->arguments().end()},
                  request->port(), *reply);
}

grpc::Status DaemonListener::create(grpc::ServerContext& context, std::string_view name,
                                    std::vector<std::string> arguments, uint32_t port, RichStatus& reply) {
    return answer("create", *reply.mutable_err_status(), [&] {
        const std::shared_ptr<ProgramInstance> instance = instances_.start(name, std::move(arguments), port);
        reply.mutable_uid()->set_uid(instance->uid);
        instance->await_health([&] { return context.IsCancelled(); });
        return "";
    });
}

grpc::Status DaemonListener::Destroy(grpc::ServerContext*, const Uid* request, ::Status* reply) {
    return answer("destroy", *reply, [&] {
        const std::shared_ptr<ProgramInstance> instance = instances_.find(request->uid());
        if (instance->process().state().end)
            throw Error(DOCA_ERROR_NOT_FOUND, "nothing runs there: {}", instance->exit_report());
        return instance->stop();
    });
}

grpc::Status DaemonListener::List(grpc::ServerContext*, const v1::ListRequest*, v1::InstanceList* list) {
    for (const auto& instance : instances_.all()) {
        const SupervisedProcess::ProcessState state = instance->process().state();
        v1::Instance& row = *list->add_instances();
        row.set_uid(instance->uid);
        row.set_program_name(instance->name);
        row.mutable_arguments()->Assign(instance->arguments.begin(), instance->arguments.end());
        row.set_pid(state.pid);
        row.set_seconds(std::chrono::duration<double>(state.age).count());
        row.set_end(state.end.value_or(""));
        if (instance->is_healthy()) row.set_state(v1::Instance::RUNNING);
        if (instance->is_stopping()) row.set_state(v1::Instance::STOPPING);
        if (state.end) row.set_state(v1::Instance::ENDED);
    }
    return {};
}

grpc::Status DaemonListener::GetLog(grpc::ServerContext*, const Uid* request, v1::Log* reply) try {
    SupervisedProcess::Output log = instances_.find(request->uid())->process().log();
    reply->set_text(std::move(log.text));
    reply->set_dropped_bytes(log.dropped);
    return {};
} catch (const Error& error) {
    return {grpc::StatusCode::NOT_FOUND, error.what()};
}

}  // namespace softdpu::orchestrator
