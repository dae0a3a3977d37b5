// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/instance.hpp"

#include <fmt/chrono.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

#include "runtime/base/error.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "services/orchestrator/daemon/daemon_log.hpp"
#include "services/orchestrator/guard/guard_settings.hpp"
#include "services/orchestrator/server/grpc_server.hpp"

namespace softdpu::orchestrator {
namespace {

using namespace std::chrono_literals;

Environment program_environment(const AdmissionPolicy& admission, const GuardSettings& guard, int socket) {
    Environment values = current_environment();
    values[settings::kSide.variable] = "dpu";
    const auto prepend = [&](const char* name, const std::string& item) {
        std::string& list = values[name];
        list = item + (list.empty() ? "" : ":" + list);
    };
    if (guard.inner_port != 0) {
        const std::filesystem::path library = runtime_folder() / "libsoftdpu_grpc_guard.so";
        // A space would split an entry of LD_PRELOAD, but not one of the library path.
        const bool has_space = library.string().find(' ') != std::string::npos;
        if (has_space) prepend("LD_LIBRARY_PATH", runtime_folder());
        prepend("LD_PRELOAD", has_space ? library.filename() : library);
        // AddressSanitizer objects to any library in front of its own, though the guard passes its calls on.
        prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    }
    prepend("LD_LIBRARY_PATH", runtime_folder().parent_path());
    values[GuardSettings::kVariable] = fmt::format("{} {} {}", guard.port, guard.inner_port, guard.user);
    if (admission.tls.any()) {
        values[settings::kGrpcCertificate.variable] = std::filesystem::absolute(admission.tls.certificate);
        values[settings::kGrpcKey.variable] = std::filesystem::absolute(admission.tls.key);
        values[settings::kGrpcClientCa.variable] = std::filesystem::absolute(admission.tls.client_ca);
    }
    if (!admission.peers.empty()) values[settings::kGrpcAllowedPeers.variable] = admission.peers.text();
    if (struct stat file{}; ::fstat(socket, &file) == 0) values[kDaemonSocketVariable] = std::to_string(file.st_ino);

    return values;
}

std::string_view last_lines(std::string_view text) {
    constexpr size_t kMaxBytes = 2048;
    text = trimmed(text.substr(text.size() - std::min(text.size(), kMaxBytes)));
    size_t start = text.size();
    for (int lines = 0; lines < 10; ++lines) {
        start = text.substr(0, start).rfind('\n');
        if (start == text.npos) return text;
    }
    return text.substr(start + 1);
}

/// Waits for a call, and cancels it if `should_cancel`. A deadline of gRPC's would count the time spent suspended.
template <class Reply>
grpc::Status await_call(grpc::ClientAsyncResponseReader<Reply>& call, grpc::ClientContext& context,
                        grpc::CompletionQueue& queue, SlicedTimeout& timeout,
                        const std::function<bool()>& should_cancel) {
    Reply reply;
    grpc::Status status;
    call.Finish(&reply, &status, &call);
    void* tag = nullptr;
    bool ok = false;
    while (queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + timeout.slice()) !=
           grpc::CompletionQueue::GOT_EVENT) {
        if (!timeout.expired() && !should_cancel()) continue;
        context.TryCancel();
        queue.Next(&tag, &ok);
        break;
    }
    queue.Shutdown();
    while (queue.Next(&tag, &ok)) {
    }
    return status.error_code() == grpc::StatusCode::CANCELLED ? grpc::Status(status.error_code(), "no answer") : status;
}

std::shared_ptr<grpc::Channel> open_channel(const std::string& target) {
    grpc::ChannelArguments settings;
    settings.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // Never reuse an earlier program's connection.
    settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), settings);
}

}  // namespace

ProgramInstance::ProgramInstance(const ProgramConfig& program, std::vector<std::string> words, const HostPort& at,
                                 const AdmissionPolicy& admission, const DaemonOptions& options)
    : name(program.name),
      arguments(std::move(words)),
      address(at),
      uid(at.text()),
      options_(options),
      admission_(admission),
      unguarded_(program.unguarded) {
    if (!unguarded_) reserve_inner_port();
    FileDescriptor passed;
    if (int ends[2]; admission.tls.any()) {
        if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
            throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot make a socket: {}", errno_text());
        socket_.reset(ends[0]);
        passed.reset(ends[1]);
    }
    SupervisedProcess::Spec spec;
    spec.command = {program.locate()};
    spec.command.insert(spec.command.end(), arguments.begin(), arguments.end());
    // A command line of only a JSON file must have the address in that file.
    if (arguments.size() != 2 || (arguments[0] != "-j" && arguments[0] != "--json"))
        spec.command.insert(spec.command.end(), {"--grpc-address", uid});
    spec.environment = program_environment(admission, {address.port, inner_port_}, passed.get());
    spec.socket = passed.get();
    if (options.debug) spec.on_output = [this](std::string_view text) { log_program_output(uid, text); };
    spec.on_end = [this](const std::string& end) {
        daemon_log("{} {}", description(), end);
        const MutexLock lock(channel_mutex_);
        ended_ = true;
        channel_.reset();
        socket_.reset();
        inner_reservation_.reset();
        relay_.reset();
    };
    process_.emplace(std::move(spec));
    daemon_log("{} started as process {}", description(), process_->state().pid);
}

/// Binding keeps the kernel from giving the port to another socket. SO_REUSEADDR still lets the program listen on it.
void ProgramInstance::reserve_inner_port() {
    const MutexLock lock(channel_mutex_);
    do {
        FileDescriptor reservation(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
        const sockaddr_in any{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
        if (!reservation || ::bind(reservation.get(), reinterpret_cast<const sockaddr*>(&any), sizeof(any)) != 0) {
            if (errno == EADDRNOTAVAIL) return;  // Loopback is down. A program with libsoftdpu_grpc can do without.
            throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot make a socket: {}", errno_text());
        }
        const int on = 1;
        ::setsockopt(reservation.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
        inner_port_ = IpEndpoint::local(reservation.get()).port;
        inner_reservation_ = std::move(reservation);
    } while (inner_port_ == address.port);
}

/// gRPC waits at least 100 ms between attempts to connect, so a channel is made only once something listens.
std::optional<ProgramInstance::ProgramChannel> ProgramInstance::find_channel() {
    const MutexLock lock(channel_mutex_);
    if (pollfd event{socket_.get(), POLLIN, 0}; ::poll(&event, 1, 0) == 1 && event.revents == POLLIN)
        channel_ = grpc::CreateInsecureChannelFromFd("program", socket_.release());
    if (channel_) return ProgramChannel{ProgramChannel::kSocket, channel_};
    if (const std::optional<std::string> target = find_listener(address)) {
        // A program that serves TLS speaks on its socket just after it opens its port.
        if (socket_ && !std::exchange(port_was_open_, true)) return std::nullopt;
        return ProgramChannel{ProgramChannel::kOwnPort, open_channel(*target)};
    }
    const auto inner = inner_port_ != 0 ? find_listener({"127.0.0.1", inner_port_}) : std::nullopt;
    if (!inner) return std::nullopt;
    if (const auto user = listening_user(inner_port_); user && *user != ::geteuid())
        throw Error(DOCA_ERROR_INITIALIZATION, "user {} listens on the port that was held for it", *user);
    return ProgramChannel{ProgramChannel::kInnerPort, open_channel(*inner)};
}

std::string ProgramInstance::check_health(const ProgramChannel& program, SlicedTimeout& timeout,
                                          const std::function<bool()>& cancelled) {
    grpc::CompletionQueue queue;
    grpc::ClientContext context;
    const Clock::duration limit = timeout.elapsed() + std::max<Clock::duration>(timeout.elapsed(), 2s);
    const grpc::Status status =
        await_call(*DocaOrchestration::Stub(program.channel).AsyncHealthCheck(&context, {}, &queue), context, queue,
                   timeout, [&] { return timeout.elapsed() > limit || stopping_ || cancelled(); });
    if (!status.ok()) return "its health check gave " + quote(status.error_message());

    const bool guards_itself = !admission_.tls.any() && context.GetServerTrailingMetadata().contains(kGuardedTrailer);
    if (program.kind == ProgramChannel::kOwnPort && !guards_itself && !unguarded_) {
        throw Error(
            DOCA_ERROR_INITIALIZATION,
            "its port is plaintext and open to anyone: it neither uses libsoftdpu_grpc with the daemon's environment, "
            "nor binds through a shared libc (to allow that, add the line \"unguarded_programs = {}\" to {})",
            name, admission_.section);
    }
    const MutexLock lock(channel_mutex_);
    if (ended_ || stopping_) return "it was ending";
    if (program.kind == ProgramChannel::kInnerPort) relay_ = std::make_unique<Relay>(address, admission_, inner_port_);
    inner_reservation_.reset();
    channel_ = program.channel;
    healthy_ = true;
    return {};
}

bool ProgramInstance::poll_health(const std::function<bool()>& cancelled) {
    std::string answer = "nothing listened on its port";
    for (SlicedTimeout timeout(options_.start_timeout);;) {
        const std::optional<ProgramChannel> found = find_channel();
        if (found) answer = check_health(*found, timeout, cancelled);
        if (answer.empty()) return true;
        if (process_->ends_within(std::clamp<Clock::duration>(timeout.elapsed() / 16, found ? 10ms : 500us, 25ms)))
            return false;
        if (timeout.expired())
            throw Error(DOCA_ERROR_INITIALIZATION, "it was not healthy within {}: {}", options_.start_timeout, answer);
        if (stopping_ || cancelled()) throw Error(DOCA_ERROR_INITIALIZATION, "its start was cancelled");
    }
}

void ProgramInstance::await_health(const std::function<bool()>& cancelled) {
    try {
        if (poll_health(cancelled)) return;
    } catch (const std::exception& cause) {
        stop();
        throw Error(DOCA_ERROR_INITIALIZATION, "{}, so {}", cause.what(), exit_report());
    }
    throw Error(DOCA_ERROR_INITIALIZATION, "{}", exit_report());
}

std::string ProgramInstance::stop() {
    std::string warning = healthy_ ? "did not exit after its destroy call" : "was still starting";
    if (!stopping_.exchange(true) && healthy_) {
        MutexLock lock(channel_mutex_);
        const std::shared_ptr<grpc::Channel> channel = channel_;
        lock.unlock();
        SlicedTimeout timeout(options_.stop_timeout);
        grpc::CompletionQueue queue;
        grpc::ClientContext context;
        const bool answered =
            channel && await_call(*DocaOrchestration::Stub(channel).AsyncDestroy(&context, {}, &queue), context, queue,
                                  timeout, [] { return false; })
                           .ok();
        // A program may also exit before its answer is out.
        if (process_->ends_within(answered ? options_.stop_timeout - timeout.elapsed() : 100ms)) return {};
        if (!answered) warning = "did not answer its destroy call";
    } else if (healthy_ && process_->ends_within(options_.stop_timeout)) {
        return {};  // Another thread made the destroy call.
    }
    for (const int number : {SIGTERM, SIGKILL}) {
        process_->signal(number);
        if (!process_->ends_within(number == SIGTERM ? options_.stop_timeout : 10s)) continue;
        return fmt::format("{} {}, and {}", description(), warning, *process_->state().end);
    }
    throw Error(DOCA_ERROR_TIME_OUT, "{} is still there after SIGKILL", description());
}

std::string ProgramInstance::exit_report() const {
    const std::string log = process_->log().text;
    const std::string_view lines = last_lines(log);
    return fmt::format("{} {}{}{}", description(), process_->state().end.value_or("runs"),
                       lines.empty() ? "" : "; its last lines:\n", lines);
}

}  // namespace softdpu::orchestrator
