// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/server/grpc_server.hpp"

#include <fcntl.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/text_format.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server_posix.h>

#include <mutex>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/thread.hpp"
#include "services/orchestrator/server/timeout.hpp"

namespace softdpu::orchestrator {
namespace {

Status make_credentials(const TlsFiles& tls, std::shared_ptr<grpc::ServerCredentials>& credentials) {
    if (!tls.any()) {
        credentials = grpc::InsecureServerCredentials();
        return DOCA_SUCCESS;
    }
    constexpr size_t kMaxPemSize = 1 << 20;
    grpc::SslServerCredentialsOptions options(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    auto& own = options.pem_key_cert_pairs.emplace_back();
    SOFTDPU_TRY(read_file(tls.certificate, "TLS certificate", kMaxPemSize, own.cert_chain));
    SOFTDPU_TRY(read_file(tls.key, "TLS key", kMaxPemSize, own.private_key));
    SOFTDPU_TRY(read_file(tls.client_ca, "TLS client CA", kMaxPemSize, options.pem_root_certs));
    credentials = grpc::SslServerCredentials(options);
    return DOCA_SUCCESS;
}

/// gRPC serves its health service without a descriptor, so reflection lists it but cannot describe it. Generated code
/// would clash with that of a program which links its own, so the descriptor is added only if there is none.
void describe_health_service() {
    using google::protobuf::DescriptorPool;
    if (DescriptorPool::generated_pool()->FindServiceByName("grpc.health.v1.Health") != nullptr) return;
    constexpr const char* kFile = R"(
        name: "softdpu/health.proto" package: "grpc.health.v1" syntax: "proto3"
        message_type {
            name: "HealthCheckRequest"
            field { name: "service" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING }
        }
        message_type {
            name: "HealthCheckResponse"
            field { name: "status" number: 1 label: LABEL_OPTIONAL type: TYPE_ENUM type_name: "ServingStatus" }
            enum_type {
                name: "ServingStatus"
                value { name: "UNKNOWN" number: 0 }
                value { name: "SERVING" number: 1 }
                value { name: "NOT_SERVING" number: 2 }
                value { name: "SERVICE_UNKNOWN" number: 3 }
            }
        }
        service {
            name: "Health"
            method { name: "Check" input_type: "HealthCheckRequest" output_type: "HealthCheckResponse" }
            method {
                name: "Watch" input_type: "HealthCheckRequest" output_type: "HealthCheckResponse" server_streaming: true
            }
        })";
    google::protobuf::FileDescriptorProto file;
    google::protobuf::TextFormat::ParseFromString(kFile, &file);
    static const auto& bytes = *new std::string(file.SerializeAsString());  // The pool keeps a pointer to them.
    DescriptorPool::InternalAddGeneratedFile(bytes.data(), static_cast<int>(bytes.size()));
}

/// gRPC aborts if it lacks descriptors as it starts.
Status check_free_descriptors() {
    FileDescriptor trial[8];
    for (FileDescriptor& each : trial) {
        each.reset(::open("/", O_PATH | O_CLOEXEC));
        if (each) continue;
        return fail(DOCA_ERROR_OPERATING_SYSTEM, "too few file descriptors are left for a gRPC server: {}",
                    errno_text());
    }
    return DOCA_SUCCESS;
}

}  // namespace

GrpcServer::~GrpcServer() {
    while (!stop()) {
    }
}

Status GrpcServer::start(HostPort& address, std::span<grpc::Service* const> services,
                         std::function<void(const std::string&)> log) {
    SOFTDPU_TRY(check_free_descriptors());
    const SignalsBlocked blocked;
    static std::once_flag once;
    std::call_once(once, [] {
        grpc::EnableDefaultHealthCheckService(true);
        grpc::reflection::InitProtoReflectionServerBuilderPlugin();
        describe_health_service();
    });
    std::shared_ptr<grpc::ServerCredentials> credentials;
    SOFTDPU_TRY(make_credentials(tls_, credentials));

    grpc::ServerBuilder builder;
    external_acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials);
    builder.SetMaxReceiveMessageSize(kMaxRequestSize);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxConcurrentCalls + 1));
    // A service can join only one server. Listening comes first, so that after a failure the program can try another
    // port.
    if (const int error = acceptor_.listen(address)) {
        return fail(error == EADDRINUSE ? DOCA_ERROR_IN_USE : DOCA_ERROR_INVALID_VALUE, "cannot listen on {}: {}",
                    address.text(), errno_text(error));
    }
    for (grpc::Service* service : services) builder.RegisterService(service);
    server_ = builder.BuildAndStart();
    if (!server_) return fail(DOCA_ERROR_INITIALIZATION, "gRPC cannot serve on {}", address.text());
    const auto serve = [this](int listener, FileDescriptor connection) {
        grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
        parameters.listener_fd = listener;
        parameters.fd = connection.release();
        external_acceptor_->HandleNewConnection(&parameters);
    };
    acceptor_.start({serve, std::move(log)});
    return DOCA_SUCCESS;
}

void GrpcServer::adopt(int socket) {
    const SignalsBlocked blocked;
    grpc::AddInsecureChannelFromFd(server_.get(), socket);
}

bool GrpcServer::stop() {
    using namespace std::chrono_literals;
    acceptor_.stop();
    if (!server_) return true;
    const auto ends_within = [this](SlicedTimeout::Duration time) {
        return shutdown_.wait_for(time) == std::future_status::ready;
    };
    if (!shutdown_.valid()) {
        // Shutdown waits for handlers whatever its deadline, and that deadline would count suspension.
        const SignalsBlocked blocked;
        shutdown_ = std::async(std::launch::async, [this] { server_->Shutdown(); });
        if (SlicedTimeout(1s).wait(ends_within)) return true;
        grpc_server_cancel_all_calls(server_->c_server());
    }
    return SlicedTimeout(500ms).wait(ends_within);
}

}  // namespace softdpu::orchestrator
