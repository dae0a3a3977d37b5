// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/instance.hpp"

#include <fmt/chrono.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>
#include <map>

#include "runtime/base/process.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "services/orchestrator/daemon/journal.hpp"
#include "services/orchestrator/guard/contract.hpp"
#include "services/orchestrator/server/server.hpp"

namespace softdpu::orchestrator {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> program_environment(const Admission& admission, const GuardOrders& orders, int socket) {
    std::map<std::string, std::string> values;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (const size_t sign = text.find('='); sign != text.npos)
            values.emplace(text.substr(0, sign), text.substr(sign + 1));
    }
    values[settings::kSide.variable] = "dpu";
    const auto prepend = [&](const char* name, const std::string& item) {
        std::string& list = values[name];
        list = item + (list.empty() ? "" : ":" + list);
    };
    if (orders.inner_port != 0) {
        const std::filesystem::path guard = runtime_folder() / "libsoftdpu_grpc_guard.so";
        // A space would split an entry of LD_PRELOAD, but not one of the library path.
        const bool has_space = guard.string().find(' ') != std::string::npos;
        if (has_space) prepend("LD_LIBRARY_PATH", runtime_folder());
        prepend("LD_PRELOAD", has_space ? guard.filename() : guard);
        // AddressSanitizer objects to any library in front of its own, though the guard passes its calls on.
        prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    }
    prepend("LD_LIBRARY_PATH", runtime_folder().parent_path());
    values[GuardOrders::kVariable] = fmt::format("{} {} {}", orders.port, orders.inner_port, orders.user);
    if (admission.tls.any()) {
        values[settings::kGrpcCertificate.variable] = std::filesystem::absolute(admission.tls.certificate);
        values[settings::kGrpcKey.variable] = std::filesystem::absolute(admission.tls.key);
        values[settings::kGrpcClientCa.variable] = std::filesystem::absolute(admission.tls.client_ca);
    }
    if (!admission.peers.empty()) values[settings::kGrpcAllowedPeers.variable] = admission.peers.text();
    if (struct stat file{}; ::fstat(socket, &file) == 0) values[kDaemonSocketVariable] = std::to_string(file.st_ino);

    std::vector<std::string> entries;
    entries.reserve(values.size());
    for (const auto& [name, value] : values) entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

std::string_view last_lines(std::string_view text) {
    constexpr size_t kMostBytes = 2048;
    text = trimmed(text.substr(text.size() - std::min(text.size(), kMostBytes)));
    size_t start = text.size();
    for (int lines = 0; lines < 10; ++lines) {
        start = text.substr(0, start).rfind('\n');
        if (start == text.npos) return text;
    }
    return text.substr(start + 1);
}

/// Waits for a call, and cancels it if `gives_up`. A deadline of gRPC's would count the time spent suspended.
template <class Reply>
grpc::Status finish(grpc::ClientAsyncResponseReader<Reply>& call, grpc::ClientContext& context,
                    grpc::CompletionQueue& queue, Patience& patience, const std::function<bool()>& gives_up) {
    Reply reply;
    grpc::Status status;
    call.Finish(&reply, &status, &call);
    void* tag = nullptr;
    bool ok = false;
    while (queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + patience.slice()) !=
           grpc::CompletionQueue::GOT_EVENT) {
        if (!patience.is_over() && !gives_up()) continue;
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
    settings.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // Not the connection to an earlier program on this port.
    settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), settings);
}

}  // namespace

Instance::Instance(const Program& program, std::vector<std::string> words, const Address& at,
                   const Admission& admission, const Options& options)
    : name(program.name),
      arguments(std::move(words)),
      address(at),
      uid(at.text()),
      options_(options),
      admission_(admission),
      unguarded_(program.unguarded) {
    if (!unguarded_) hold_inner_port();
    FileDescriptor passed;
    if (int ends[2]; admission.tls.any()) {
        if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
            throw std::runtime_error("cannot make a socket: " + errno_text());
        socket_.reset(ends[0]);
        passed.reset(ends[1]);
    }
    Process::Launch launch;
    launch.command = {program.locate()};
    launch.command.insert(launch.command.end(), arguments.begin(), arguments.end());
    // With nothing but a JSON file, the address is among its keys.
    if (arguments.size() != 2 || (arguments[0] != "-j" && arguments[0] != "--json"))
        launch.command.insert(launch.command.end(), {"--grpc-address", uid});
    launch.variables = program_environment(admission, {address.port, inner_port_}, passed.get());
    launch.socket = passed.get();
    if (options.debug) launch.on_output = [this](std::string_view text) { journal_output(uid, text); };
    launch.on_end = [this](const std::string& end) {
        journal("{} {}", title(), end);
        const MutexLock lock(channel_mutex_);
        ended_ = true;
        channel_.reset();
        socket_.reset();
        inner_hold_.reset();
        relay_.reset();
    };
    process_.emplace(std::move(launch));
    journal("{} started as process {}", title(), process_->view().pid);
}

/// A socket that is bound keeps the kernel from giving the port to another, and lets the program listen on it.
void Instance::hold_inner_port() {
    const MutexLock lock(channel_mutex_);
    do {
        FileDescriptor hold(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
        const sockaddr_in any{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
        if (!hold || ::bind(hold.get(), reinterpret_cast<const sockaddr*>(&any), sizeof(any)) != 0) {
            if (errno == EADDRNOTAVAIL) return;  // Loopback is down, which a program with our library may not mind.
            throw std::runtime_error("cannot make a socket: " + errno_text());
        }
        const int on = 1;
        ::setsockopt(hold.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
        inner_port_ = Endpoint::local(hold.get()).port;
        inner_hold_ = std::move(hold);
    } while (inner_port_ == address.port);
}

/// gRPC waits at least 100 ms between attempts to connect, so it is not asked until there is something to reach.
std::optional<Instance::Route> Instance::find_route() {
    const MutexLock lock(channel_mutex_);
    if (pollfd event{socket_.get(), POLLIN, 0}; ::poll(&event, 1, 0) == 1 && event.revents == POLLIN)
        channel_ = grpc::CreateInsecureChannelFromFd("program", socket_.release());
    if (channel_) return Route{Route::kSocket, channel_};
    if (const std::optional<std::string> target = address.find_listener()) {
        // A program that serves TLS speaks on its socket just after it opens its port.
        if (socket_ && !std::exchange(port_was_open_, true)) return std::nullopt;
        return Route{Route::kOwnPort, open_channel(*target)};
    }
    const auto inner = inner_port_ != 0 ? Address{"127.0.0.1", inner_port_}.find_listener() : std::nullopt;
    if (!inner) return std::nullopt;
    if (const auto user = listening_user(inner_port_); user && *user != ::geteuid())
        throw std::runtime_error(fmt::format("user {} listens on the port that was held for it", *user));
    return Route{Route::kInnerPort, open_channel(*inner)};
}

std::string Instance::check_health(const Route& route, Patience& patience, const std::function<bool()>& cancelled) {
    grpc::CompletionQueue queue;
    grpc::ClientContext context;
    const Clock::duration give_up = patience.spent() + std::max<Clock::duration>(patience.spent(), 2s);
    const grpc::Status status =
        finish(*DocaOrchestration::Stub(route.channel).AsyncHealthCheck(&context, {}, &queue), context, queue, patience,
               [&] { return patience.spent() > give_up || stopping_ || cancelled(); });
    if (!status.ok()) return "its health check gave " + quote(status.error_message());

    const bool guards_itself = !admission_.tls.any() && context.GetServerTrailingMetadata().contains(kGuardedTrailer);
    if (route.kind == Route::kOwnPort && !guards_itself && !unguarded_) {
        throw std::runtime_error(fmt::format(
            "its port is plaintext and open to anyone: it neither uses libsoftdpu_grpc with the daemon's environment, "
            "nor binds through a shared libc (to allow that, add the line \"unguarded_programs = {}\" to {})",
            name, admission_.section));
    }
    const MutexLock lock(channel_mutex_);
    if (ended_ || stopping_) return "it was ending";
    if (route.kind == Route::kInnerPort) relay_ = std::make_unique<Relay>(address, admission_, inner_port_);
    inner_hold_.reset();
    channel_ = route.channel;
    healthy_ = true;
    return {};
}

bool Instance::watch_start(const std::function<bool()>& cancelled) {
    std::string answer = "nothing listened on its port";
    for (Patience patience(options_.start_timeout);;) {
        const std::optional<Route> route = find_route();
        if (route) answer = check_health(*route, patience, cancelled);
        if (answer.empty()) return true;
        if (process_->ends_within(std::clamp<Clock::duration>(patience.spent() / 16, route ? 10ms : 500us, 25ms)))
            return false;
        if (patience.is_over())
            throw std::runtime_error(fmt::format("it was not healthy within {}: {}", options_.start_timeout, answer));
        if (stopping_ || cancelled()) throw std::runtime_error("its start was cancelled");
    }
}

void Instance::await_health(const std::function<bool()>& cancelled) {
    try {
        if (watch_start(cancelled)) return;
    } catch (const std::exception& cause) {
        stop();
        throw std::runtime_error(fmt::format("{}, so {}", cause.what(), obituary()));
    }
    throw std::runtime_error(obituary());
}

std::string Instance::stop() {
    std::string remark = healthy_ ? "did not exit after its destroy call" : "was still starting";
    if (!stopping_.exchange(true) && healthy_) {
        MutexLock lock(channel_mutex_);
        const std::shared_ptr<grpc::Channel> channel = channel_;
        lock.unlock();
        Patience patience(options_.stop_timeout);
        grpc::CompletionQueue queue;
        grpc::ClientContext context;
        const bool answered =
            channel &&
            finish(*DocaOrchestration::Stub(channel).AsyncDestroy(&context, {}, &queue), context, queue, patience, [] {
                return false;
            }).ok();
        // A program may also exit before its answer is out.
        if (process_->ends_within(answered ? options_.stop_timeout - patience.spent() : 100ms)) return {};
        if (!answered) remark = "did not answer its destroy call";
    } else if (healthy_ && process_->ends_within(options_.stop_timeout)) {
        return {};  // Another caller has asked it.
    }
    for (const int number : {SIGTERM, SIGKILL}) {
        process_->signal(number);
        if (!process_->ends_within(number == SIGTERM ? options_.stop_timeout : 10s)) continue;
        return fmt::format("{} {}, and {}", title(), remark, *process_->view().end);
    }
    throw std::runtime_error(title() + " is still there after SIGKILL");
}

std::string Instance::obituary() const {
    const std::string log = process_->log().text;
    const std::string_view lines = last_lines(log);
    return fmt::format("{} {}{}{}", title(), process_->view().end.value_or("runs"),
                       lines.empty() ? "" : "; its last lines:\n", lines);
}

}  // namespace softdpu::orchestrator
