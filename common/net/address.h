// HOST:PORT, as users write it.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

inline constexpr int kDefaultMasterPort = 7450;

struct Address {
  std::string host;  // A name, or a number without brackets.
  int port = 0;      // To listen on 0 is to take any free port.

  // Takes HOST:PORT, [IPV6]:PORT, or a host alone. Throws a usage Error.
  static Address Parse(std::string_view text, int default_port);

  std::string ToString() const;
  bool is_ipv6() const { return host.find(':') != std::string::npos; }
  // Whether it stands for every interface, and so cannot be dialled.
  bool is_wildcard() const { return host == "0.0.0.0" || host == "::" || host == "*"; }
};

// The same place, with its host as a number.
Address Resolve(const Address& address);

// This machine's own number on its route to `peer`. Sends nothing.
std::string LocalHostToward(const Address& peer);

}  // namespace sluice
