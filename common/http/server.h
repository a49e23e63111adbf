// The HTTP port of a master or a worker. cpp-httplib, prometheus-cpp and TLS stay in this folder's module, so that a
// process without such a port does not load them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/module.h"
#include "common/http/metric.h"
#include "common/net/address.h"

namespace sluice {

inline constexpr int kDefaultMasterHttpPort = 7451;
inline constexpr int kDefaultWorkerHttpPort = 7452;

struct HttpSettings {
  Address listen;
  std::string certificate_file;  // PEM. With it, the port speaks only TLS.
  std::string private_key_file;
};

struct HttpResponse {
  enum Status { kOk = 200, kUnauthorized = 401, kForbidden = 403, kNotFound = 404, kUnavailable = 503 };

  Status status = kOk;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

// Called from several threads at once. An Error is answered with 503.
struct HttpSite {
  std::function<std::vector<Metric>()> metrics;
  std::function<bool()> is_ready;
  // For a GET of any path but /metrics, /healthz and /readyz; may be null. The token is the bearer's, or empty.
  std::function<HttpResponse(const std::string& path, const std::string& token)> get;
};

// Serves on threads of its own, until it is destroyed.
class HttpServer {
 public:
  virtual ~HttpServer() = default;
  // With the port that it was given.
  virtual const Address& address() const = 0;
};

// What this folder's module exports.
using HttpServerMaker = std::unique_ptr<HttpServer> (*)(const HttpSettings& settings, HttpSite site);

// Throws an Error if it cannot have the port, or use the certificate.
inline std::unique_ptr<HttpServer> StartHttpServer(const HttpSettings& settings, HttpSite site) {
  return FromModule<const HttpServerMaker>("http", "kHttpServerMaker")(settings, std::move(site));
}

}  // namespace sluice
