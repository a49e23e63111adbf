// The options that a master and a worker have in common: their log, and their HTTP port.
#pragma once

#include <memory>
#include <string>

#include "cli/command.h"
#include "common/http/server.h"

namespace sluice {

struct ServerOptions {
  std::string log_format = "text";
  std::string http;
  std::string certificate_file;
  std::string private_key_file;

  void Declare(const Command& command, const std::string& http_help);
  void StartLog() const;

  // Throws a usage Error if the options do not go together.
  bool HasHttp() const;
  std::unique_ptr<HttpServer> StartHttp(int default_port, HttpSite site) const;
  std::string scheme() const { return certificate_file.empty() ? "http" : "https"; }
};

}  // namespace sluice
