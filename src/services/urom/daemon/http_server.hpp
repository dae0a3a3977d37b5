// SPDX-License-Identifier: Apache-2.0
// The interface of the module libsoftdpu_http.so, which keeps libmicrohttpd out of daemons that serve no metrics.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "services/urom/daemon/event_wait.hpp"

namespace softdpu::urom {

/// Serves one page to GET and HEAD, from the caller's loop. It never blocks.
class HttpServer {
public:
    struct Page {
        std::string path;
        std::string content_type;
        std::function<std::string()> render;
    };

    virtual ~HttpServer() = default;
    virtual void step() = 0;
    virtual void arm(EventWait& wait) = 0;
};

/// The module's entry. It keeps a copy of the listening socket, and throws Error.
extern "C" [[gnu::visibility("default")]] void softdpu_make_http_server(int listener, const HttpServer::Page& page,
                                                                        std::unique_ptr<HttpServer>& server);

}  // namespace softdpu::urom
