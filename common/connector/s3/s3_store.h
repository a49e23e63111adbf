// Objects in S3, or in a server that speaks its protocol, as a FileStore whose paths are s3:// URLs.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <tuple>

#include "common/base/module.h"
#include "common/io/file_store.h"

namespace sluice {

inline constexpr std::string_view kS3Scheme = "s3://";

struct S3Settings {
  std::string endpoint;  // "http://host:9000"; empty for AWS.
  std::string region;
  // Without keys, requests are anonymous, unless `machine_credentials` asks for those of each machine (a profile, or a
  // role from the instance's metadata service).
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  bool machine_credentials = false;

  static auto Fields(auto& self) {
    return std::tie(self.endpoint, self.region, self.access_key, self.secret_key, self.session_token,
                    self.machine_credentials);
  }
};

// What this folder's module exports.
using S3StoreMaker = std::shared_ptr<const FileStore> (*)(const S3Settings& settings);

// The first call loads and starts the AWS library. No message holds a key.
inline std::shared_ptr<const FileStore> S3Store(const S3Settings& settings) {
  return FromModule<const S3StoreMaker>("s3", "kS3StoreMaker")(settings);
}

}  // namespace sluice
