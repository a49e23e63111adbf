// What the connectors of all databases share about a connection.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/option.h"

namespace sluice {

inline constexpr std::string_view kSqliteScheme = "sqlite:";

inline constexpr OptionSpec kConnectionOption{
    "connection", OptionSpec::Shape::kText, "The name of a connection.", {}, true};
inline constexpr OptionSpec kMaxConnectionsOption{"max_connections", OptionSpec::Shape::kInteger,
                                                  "How many tasks may use it at once; 8 by default."};
// Throws a Mistake.
int64_t MaxConnectionsOf(const Option& options);

// With an SQLite file's relative path started at `folder`. Any other URL stays as it is.
std::string AnchoredUrl(const std::string& url, const std::string& folder);

// Whether a URL's host, by its spelling, is loopback or a socket file. Any other must prove itself by TLS, unless the
// URL says otherwise.
bool IsLocalHost(const std::string& host);

// Whether a driver's message says that the server has no TLS, or no certificate that is trusted.
bool IsTlsRefusal(std::string_view message);
// Ends such a message, with the driver's spellings of the options.
std::string TlsAdvice(std::string_view authority_option, std::string_view unchecked_option,
                      std::string_view plain_option);

}  // namespace sluice
