#include "member/dashboard/dashboard.h"

#include <httplib.h>

#include <algorithm>
#include <atomic>
#include <regex>
#include <thread>

#include "member/api/access.h"
#include "member/dashboard/dashboard_keys.h"
#include "member/dashboard/routes.h"
#include "platform/machine.h"

namespace headrace::internal {
namespace {

using httplib::Request;
using httplib::Response;

int HttpStatusOf(const absl::Status& status) {
  if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) return 503;
  if (absl::IsNotFound(status)) return 404;
  return absl::IsInvalidArgument(status) ? 400 : 409;
}

void Refuse(Response& response, int status, const std::string& reason) {
  response.status = status;
  response.set_content(reason + "\n", "text/plain; charset=utf-8");
}

class HttpDashboard final : public Dashboard {
 public:
  explicit HttpDashboard(Front& front)
      : front_(front),
        options_(front.resources.options),
        keys_(options_.home, options_.token),
        scheme_(options_.tls_key.empty() ? "http://" : "https://"),
        server_(options_.tls_key.empty()
                    ? std::make_unique<httplib::Server>()
                    : std::make_unique<httplib::SSLServer>(options_.tls_certificate.c_str(),
                                                           options_.tls_key.c_str())) {}

  ~HttpDashboard() override {
    stopping_ = true;
    while (thread_.joinable() && !server_->is_running()) std::this_thread::yield();
    server_->stop();
  }

  absl::Status Listen() {
    if (!server_->is_valid()) {
      return absl::InvalidArgumentError("--tls-cert and --tls-key are not a matching PEM pair");
    }
    AddRoutes();
    ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::Parse(options_.dashboard));
    if (endpoint.port == 0) {
      const int last = keys_.last_port();
      endpoint.port = last > 0 && server_->bind_to_port(endpoint.host, last)
                          ? last
                          : server_->bind_to_any_port(endpoint.host);
    } else if (!server_->bind_to_port(endpoint.host, endpoint.port)) {
      endpoint.port = -1;
    }
    if (endpoint.port < 0)
      return SystemError("cannot serve the dashboard on " + options_.dashboard);
    listen(socket_, SOMAXCONN);  // A page opens more connections at once than httplib's five.
    keys_.Save(endpoint.port);
    // A token that also opens the API is kept out of logs; the page asks for it.
    front_.dashboard_url = scheme_ + endpoint.ToString() + "/";
    front_.acting_dashboard_url = front_.dashboard_url + "#token=" + keys_.acting_token();
    if (options_.token.empty()) front_.dashboard_url += "#token=" + keys_.reading_token();
    thread_ = std::jthread([this] { server_->listen_after_bind(); });
    return absl::OkStatus();
  }

 private:
  void AddRoutes() {
    server_->set_socket_options([this](int socket) {
      socket_ = socket;
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    });
    server_->set_keep_alive_max_count(1).set_keep_alive_timeout(3).set_payload_max_length(0);
    server_->set_default_headers(
        {{"Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-store"}});
    server_->set_pre_routing_handler([this](const Request& request, Response& response) {
      // httplib has no switch for compression, and its Brotli takes seconds over one script.
      auto& headers = const_cast<Request&>(request).headers;
      headers.erase("Accept-Encoding");
      // It would wait for the body of a POST that names no length, as curl's does.
      if (!request.has_header("Content-Length")) headers.emplace("Content-Length", "0");
      return Admit(request, response) ? httplib::Server::HandlerResponse::Unhandled
                                      : httplib::Server::HandlerResponse::Handled;
    });
    server_->set_mount_point("/", ShareDirectory() / "dashboard");
    server_->Get("/healthz", [](const Request& /*request*/, Response& response) {
      response.set_content("ok\n", "text/plain");
    });
    for (const Route& route : ReadingRoutes(front_)) server_->Get(route.path, HandlerOf(route));
    for (const Route& route : ActingRoutes(front_)) {
      server_->Post(route.path, HandlerOf(route));
      acting_paths_.emplace_back(route.path);
    }
  }

  // Another site's page must get nothing, also through a name of its own that points at loopback.
  bool Admit(const Request& request, Response& response) const {
    const std::string host = request.get_header_value("Host");
    const bool acts =
        request.method == "POST" && std::ranges::any_of(acting_paths_, [&](auto& path) {
          return std::regex_match(request.path, path);
        });
    if (request.method != "GET" && request.method != "HEAD" && !acts) {
      Refuse(response, 405, "this address only shows things");
    } else if (IsLoopback(options_.dashboard) && !IsLoopback(host)) {
      Refuse(response, 403, "the Host header does not name loopback");
    } else if (request.has_header("Origin") &&
               request.get_header_value("Origin") != scheme_ + host) {
      Refuse(response, 403, "the request comes from another origin");
    } else {
      return true;
    }
    return false;
  }

  // A browser adds the token to no request by itself, so another site's page cannot act.
  httplib::Server::Handler HandlerOf(const Route& route) {
    return [route, this](const Request& request, Response& response) {
      const std::string header = request.get_header_value("Authorization");
      const Asking asking{request.matches[1], request.params,
                          IsAuthorized(header, keys_.acting_token()),
                          [this] { return stopping_.load(); }};
      if (!asking.may_act && !IsAuthorized(header, keys_.reading_token())) {
        Refuse(response, 401, "the token is missing or wrong");
      } else if (request.method == "POST" && !asking.may_act) {
        Refuse(response, 403,
               "this token only reads: `headrace dashboard` gives an address that may act");
      } else if (const absl::StatusOr<std::string> body = route.answer(asking); body.ok()) {
        response.set_content(*body, route.type);
      } else {
        Refuse(response, HttpStatusOf(body.status()), MessageOf(body.status()));
      }
    };
  }

  Front& front_;
  const MemberOptions& options_;
  const DashboardKeys keys_;
  std::vector<std::regex> acting_paths_;
  std::atomic<bool> stopping_ = false;
  std::string scheme_;
  std::unique_ptr<httplib::Server> server_;
  int socket_ = -1;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Dashboard>> Dashboard::Start(Front& front) {
  auto dashboard = std::make_unique<HttpDashboard>(front);
  RETURN_IF_ERROR(dashboard->Listen());
  return dashboard;
}

}  // namespace headrace::internal
