// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/listener.hpp"

#include "runtime/base/text_file.hpp"
#include "services/orchestrator/daemon/journal.hpp"

namespace softdpu::orchestrator {
namespace {

/// Stops one word past the limit, which is enough to be refused.
std::vector<std::string> split_at_spaces(std::string_view line) {
    std::vector<std::string> words;
    for (size_t start = 0; !line.empty() && start <= line.size() && words.size() <= Roster::kMaxArguments;) {
        const size_t end = std::min(line.find(' ', start), line.size());
        words.emplace_back(line.substr(start, end - start));
        start = end + 1;
    }
    return words;
}

/// `body` returns a remark, or throws a refusal.
template <class Body>
grpc::Status answer(const char* call, ::Status& reply, Body body) {
    try {
        reply.set_error_msg(valid_utf8(body()));
    } catch (const std::exception& error) {
        const std::string_view text = error.what();
        journal("{} failed: {}", call, text.substr(0, text.find("; its last lines")));
        reply.set_is_error(true);
        reply.set_error_msg(valid_utf8(text));
    }
    return {};
}

}  // namespace

softdpu::Status Listener::start() {
    grpc::Service* const services[] = {static_cast<DocaOrchestrator::Service*>(this),
                                       static_cast<v1::Instances::Service*>(this)};
    Address address = config_.address;
    SOFTDPU_TRY(server_.start(address, services, [](const std::string& text) { journal("{}", text); }));
    config_.address.port = address.port;
    return DOCA_SUCCESS;
}

grpc::Status Listener::GetProgramList(Context*, const ProgramListReq*, ProgramList* list) {
    for (const Program& program : config_.programs) list->add_program_names(program.name);
    return {};
}

grpc::Status Listener::Create(Context* context, const Args* request, RichStatus* reply) {
    return create(*context, request->program_name(), split_at_spaces(request->cmdline()), request->port(), *reply);
}

grpc::Status Listener::Start(Context* context, const v1::StartRequest* request, RichStatus* reply) {
    return create(*context, request->program_name(), {request->arguments().begin(), request->arguments().end()},
                  request->port(), *reply);
}

grpc::Status Listener::create(Context& context, std::string_view name, std::vector<std::string> arguments,
                              uint32_t port, RichStatus& reply) {
    return answer("create", *reply.mutable_err_status(), [&] {
        const std::shared_ptr<Instance> instance = roster_.start(name, std::move(arguments), port);
        reply.mutable_uid()->set_uid(instance->uid);
        instance->await_health([&] { return context.IsCancelled(); });
        return "";
    });
}

grpc::Status Listener::Destroy(Context*, const Uid* request, ::Status* reply) {
    return answer("destroy", *reply, [&] {
        const std::shared_ptr<Instance> instance = roster_.find(request->uid());
        if (instance->process().view().end) throw std::runtime_error("nothing runs there: " + instance->obituary());
        return instance->stop();
    });
}

grpc::Status Listener::List(Context*, const v1::ListRequest*, v1::InstanceList* list) {
    for (const auto& instance : roster_.all()) {
        const Process::View view = instance->process().view();
        v1::Instance& row = *list->add_instances();
        row.set_uid(instance->uid);
        row.set_program_name(instance->name);
        row.mutable_arguments()->Assign(instance->arguments.begin(), instance->arguments.end());
        row.set_pid(view.pid);
        row.set_seconds(std::chrono::duration<double>(view.age).count());
        row.set_end(view.end.value_or(""));
        if (instance->is_healthy()) row.set_state(v1::Instance::RUNNING);
        if (instance->is_stopping()) row.set_state(v1::Instance::STOPPING);
        if (view.end) row.set_state(v1::Instance::ENDED);
    }
    return {};
}

grpc::Status Listener::GetLog(Context*, const Uid* request, v1::Log* reply) try {
    Process::Log log = roster_.find(request->uid())->process().log();
    reply->set_text(std::move(log.text));
    reply->set_dropped_bytes(log.dropped);
    return {};
} catch (const std::runtime_error& error) {
    return {grpc::StatusCode::NOT_FOUND, error.what()};
}

}  // namespace softdpu::orchestrator
