#include "common/http/server.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 128  // With the default of 5, a probe could be dropped behind one page's requests.
#include <httplib.h>
#include <prometheus/text_serializer.h>

#include <thread>

#include "common/base/error.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr std::string_view kBearerPrefix = "Bearer ";
constexpr size_t kMostBodyBytes = 1024;  // No request has a body.
constexpr time_t kPatienceSeconds = 2;   // With a client that has connected and says nothing.

prometheus::MetricFamily FamilyOf(const Metric& metric) {
  constexpr prometheus::MetricType kTypes[] = {prometheus::MetricType::Counter, prometheus::MetricType::Gauge,
                                               prometheus::MetricType::Histogram};
  prometheus::MetricFamily family{std::string(metric.name), std::string(metric.help),
                                  kTypes[static_cast<size_t>(metric.kind)]};
  for (const auto& [label_value, value] : metric.values) {
    prometheus::ClientMetric& series = family.metric.emplace_back();
    if (!metric.label.empty()) series.label.push_back({std::string(metric.label), label_value});
    series.counter.value = series.gauge.value = series.histogram.sample_sum = value;
    for (const auto& [bound, count] : metric.buckets) {
      series.histogram.bucket.push_back({count, bound});
      series.histogram.sample_count = count;
    }
  }
  return family;
}

HttpResponse Exposition(const std::vector<Metric>& metrics) {
  std::vector<prometheus::MetricFamily> families;
  families.reserve(metrics.size());
  for (const Metric& metric : metrics) families.push_back(FamilyOf(metric));
  return {.body = prometheus::TextSerializer().Serialize(families),
          .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

std::string TokenOf(const httplib::Request& request) {
  const std::string header = request.get_header_value("Authorization");
  const bool is_bearer = EqualsIgnoreCase(header.substr(0, kBearerPrefix.size()), kBearerPrefix);
  return is_bearer ? header.substr(kBearerPrefix.size()) : "";
}

HttpResponse Respond(const HttpSite& site, const httplib::Request& request) {
  try {
    if (request.path == "/metrics") return Exposition(site.metrics());
    if (request.path == "/healthz") return {.body = "ok\n"};
    if (request.path == "/readyz") {
      return site.is_ready() ? HttpResponse{.body = "ready\n"}
                             : HttpResponse{HttpResponse::kUnavailable, "not ready\n"};
    }
    return site.get ? site.get(request.path, TokenOf(request)) : HttpResponse{HttpResponse::kNotFound, "not found\n"};
  } catch (const std::exception&) {
    // The caller may have no token, and the message a path.
    return {HttpResponse::kUnavailable, "unavailable\n"};
  }
}

std::unique_ptr<httplib::Server> MakeServer(const HttpSettings& settings) {
  if (settings.certificate_file.empty()) return std::make_unique<httplib::Server>();
  auto server =
      std::make_unique<httplib::SSLServer>(settings.certificate_file.c_str(), settings.private_key_file.c_str());
  if (!server->is_valid()) {
    Throw(ErrorKind::kUsage, "cannot use {} and {} for TLS; they must be a certificate and its key, both in PEM",
          settings.certificate_file, settings.private_key_file);
  }
  return server;
}

// The library's default is SO_REUSEPORT, with which a second process would silently share the port.
void ReuseAddress(int socket) {
  const int yes = 1;
  setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
}

class LibraryServer : public HttpServer {
 public:
  LibraryServer(const HttpSettings& settings, HttpSite site)
      : site_(std::move(site)), address_(settings.listen), server_(MakeServer(settings)) {
    server_->set_socket_options(ReuseAddress)
        .set_payload_max_length(kMostBodyBytes)
        .set_read_timeout(kPatienceSeconds)
        .set_keep_alive_timeout(kPatienceSeconds)
        .set_keep_alive_max_count(1)  // An open connection holds a thread.
        .set_default_headers({{"Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
                              {"X-Content-Type-Options", "nosniff"},
                              {"Cache-Control", "no-store"}})
        .Get(".*", [this](const httplib::Request& request, httplib::Response& response) { Serve(request, response); });
    Bind();
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
  }

  ~LibraryServer() override {
    server_->stop();
    thread_.join();
  }

  const Address& address() const override { return address_; }

 private:
  void Bind() {
    const std::string host = address_.host == "*" ? "0.0.0.0" : address_.host;
    errno = EADDRNOTAVAIL;  // For a name that cannot be resolved.
    const int port = address_.port == 0 ? server_->bind_to_any_port(host)
                                        : (server_->bind_to_port(host, address_.port) ? address_.port : -1);
    if (port < 0) ThrowErrno(ErrorKind::kFailed, "serve HTTP on", address_.ToString());
    address_.port = port;
  }

  void Serve(const httplib::Request& request, httplib::Response& response) const {
    HttpResponse answer = Respond(site_, request);
    response.status = answer.status;
    if (answer.status == HttpResponse::kUnauthorized) response.set_header("WWW-Authenticate", "Bearer");
    response.set_content(std::move(answer.body), answer.content_type);
  }

  const HttpSite site_;
  Address address_;
  const std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

std::unique_ptr<HttpServer> Start(const HttpSettings& settings, HttpSite site) {
  return std::make_unique<LibraryServer>(settings, std::move(site));
}

}  // namespace

extern "C" const HttpServerMaker kHttpServerMaker = Start;

}  // namespace sluice
