// What a connector is told when a workflow's `read` or `write` is bound.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/base/option.h"

namespace sluice {

struct BindContext {
  std::string folder;                              // Absolute; where relative paths start.
  std::map<std::string, std::string> connections;  // Name to URL.
  std::map<std::string, std::string> environment;  // What the client passed on: S3 keys and endpoint.
  std::vector<std::string> hints;                  // For a source: from its earlier SchemaOutgrown errors, in order.
  // Throws for a path that the caller may not use. Asked before a path or glob is looked at, and about each file found.
  std::function<void(const std::string& path)> check_path = [](const std::string& /*path*/) {};
};

}  // namespace sluice
