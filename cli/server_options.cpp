#include "cli/server_options.h"

#include "common/base/error.h"
#include "common/log/log.h"

namespace sluice {
namespace {

// A port alone, with or without its colon, is on loopback.
std::string WithHost(const std::string& text) {
  if (text.find_first_not_of("0123456789", text.starts_with(':') ? 1 : 0) != std::string::npos) return text;
  return (text.starts_with(':') ? "127.0.0.1" : "127.0.0.1:") + text;
}

}  // namespace

void ServerOptions::Declare(const Command& command, const std::string& http_help) {
  command.Text("--http", "HOST:PORT", http, http_help + "; a port alone is on loopback");
  command.Text("--tls-cert", "FILE", certificate_file, "A certificate chain in PEM, which makes that port HTTPS");
  command.Text("--tls-key", "FILE", private_key_file, "The certificate's private key, in PEM");
  command.Choice("--log-format", log_format, {"text", "json"}, "The form of the log's lines");
}

void ServerOptions::StartLog() const { StartServerLog(log_format == "json" ? LogFormat::kJson : LogFormat::kText); }

bool ServerOptions::HasHttp() const {
  if (certificate_file.empty() != private_key_file.empty() || (http.empty() && !certificate_file.empty())) {
    Throw(ErrorKind::kUsage, "TLS needs all of --http, --tls-cert and --tls-key");
  }
  return !http.empty();
}

std::unique_ptr<HttpServer> ServerOptions::StartHttp(int default_port, HttpSite site) const {
  const Address listen = Address::Parse(WithHost(http), default_port);
  std::unique_ptr<HttpServer> server = StartHttpServer({listen, certificate_file, private_key_file}, std::move(site));
  LogInfo("serving {}://{}", scheme(), server->address().ToString());
  return server;
}

}  // namespace sluice
