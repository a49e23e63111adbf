#include "common/connector/connection.h"

#include "common/base/strings.h"

namespace sluice {

int64_t MaxConnectionsOf(const Option& options) {
  constexpr int64_t kDefaultConnections = 8;
  const Option* most = options.Find(kMaxConnectionsOption.name);
  if (most == nullptr) return kDefaultConnections;
  if (most->AsInteger() < 1) most->Fail("'max_connections' must be at least 1");
  return most->AsInteger();
}

std::string AnchoredUrl(const std::string& url, const std::string& folder) {
  if (!url.starts_with(kSqliteScheme)) return url;
  std::string_view path = std::string_view(url).substr(kSqliteScheme.size());
  if (path.starts_with("//")) path.remove_prefix(2);
  return Format("{}{}{}", kSqliteScheme, path.starts_with('/') ? "" : folder + "/", path);
}

bool IsLocalHost(const std::string& host) {
  const bool is_numeric = host.find_first_not_of("0123456789.") == std::string::npos;
  return host.empty() || host.starts_with('/') || EqualsIgnoreCase(host, "localhost") || host == "::1" ||
         host == "0.0.0.0" || (is_numeric && host.starts_with("127."));
}

bool IsTlsRefusal(std::string_view message) {
  const auto says = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
  return says("certificate") || (says("SSL") && says("does not support"));
}

std::string TlsAdvice(std::string_view authority_option, std::string_view unchecked_option,
                      std::string_view plain_option) {
  return Format(
      "; a server on another machine must prove itself by TLS. In the URL, {}=FILE names its certificate authority, {} "
      "encrypts without that proof, and {} does not encrypt",
      authority_option, unchecked_option, plain_option);
}

}  // namespace sluice
