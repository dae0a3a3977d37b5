// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/http_server.hpp"

#include <fcntl.h>
#include <microhttpd.h>

#include "runtime/base/error.hpp"

namespace softdpu::urom {
namespace {

class MicroHttpServer final : public HttpServer {
public:
    MicroHttpServer(int listener, Page page)
        : page_(std::move(page)),
          daemon_(MHD_start_daemon(MHD_USE_EPOLL, 0, nullptr, nullptr, handle, this, MHD_OPTION_LISTEN_SOCKET,
                                   ::fcntl(listener, F_DUPFD_CLOEXEC, 0), MHD_OPTION_CONNECTION_LIMIT, kMaxConnections,
                                   MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END),
                  MHD_stop_daemon) {
        if (!daemon_) throw system_failure("starting the HTTP server");
    }

    void step() override {
        MHD_run(daemon_.get());
        // A full server stops watching its listener, and watches it again only in the run after a connection closes.
        MHD_run(daemon_.get());
    }

    void arm(EventWait& wait) override {
        wait.watch(MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
        if (MHD_UNSIGNED_LONG_LONG milliseconds = 0; MHD_get_timeout(daemon_.get(), &milliseconds) == MHD_YES)
            wait.wake_at(link::deadline_after(std::chrono::milliseconds(milliseconds)));
    }

private:
    static constexpr unsigned kMaxConnections = 64;
    static constexpr unsigned kIdleSeconds = 5;

    static MHD_Result respond(MHD_Connection* connection, unsigned status, std::string body, const char* type) {
        MHD_Response* response = MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_MUST_COPY);
        if (response == nullptr) return MHD_NO;
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
        const MHD_Result result = MHD_queue_response(connection, status, response);
        MHD_destroy_response(response);
        return result;
    }

    static MHD_Result handle(void* server, MHD_Connection* connection, const char* path, const char* method,
                             const char* /*version*/, const char* /*upload*/, size_t* /*upload_size*/,
                             void** /*request*/) try {
        const Page& page = static_cast<MicroHttpServer*>(server)->page_;
        if (path != page.path) return respond(connection, MHD_HTTP_NOT_FOUND, "Try " + page.path + "\n", "text/plain");
        if (const std::string_view verb = method; verb != MHD_HTTP_METHOD_GET && verb != MHD_HTTP_METHOD_HEAD)
            return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET\n", "text/plain");
        return respond(connection, MHD_HTTP_OK, page.render(), page.content_type.c_str());
    } catch (const std::exception&) {
        return MHD_NO;  // No exception may cross the C library.
    }

    Page page_;
    std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon_;
};

}  // namespace

void softdpu_make_http_server(int listener, const HttpServer::Page& page, std::unique_ptr<HttpServer>& server) {
    server = std::make_unique<MicroHttpServer>(listener, page);
}

}  // namespace softdpu::urom
