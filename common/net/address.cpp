#include "common/net/address.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <memory>

#include "common/base/descriptor.h"
#include "common/base/error.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr int kHighestPort = 65535;

using Places = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

// A name stands for its IPv4 address, as it does in ZeroMQ.
Places LookUp(const Address& address) {
  const addrinfo hints{.ai_family = address.is_ipv6() ? AF_INET6 : AF_INET, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  const int code = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (code != 0) Throw(ErrorKind::kFailed, "cannot find the host {}: {}", address.host, gai_strerror(code));
  return {found, freeaddrinfo};
}

std::string NumericHost(const sockaddr* place, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  SLUICE_CHECK(getnameinfo(place, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) == 0);
  return host.data();
}

}  // namespace

Address Address::Parse(std::string_view text, int default_port) {
  Address address{std::string(text), default_port};
  bool valid = true;
  const size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    address.host = text.substr(0, colon);
    const auto [end, problem] = std::from_chars(text.begin() + colon + 1, text.end(), address.port);
    valid = problem == std::errc() && end == text.end() && address.port >= 0 && address.port <= kHighestPort;
  }
  if (address.host.starts_with('[') && address.host.ends_with(']')) {
    address.host = address.host.substr(1, address.host.size() - 2);
  } else if (address.is_ipv6()) {
    valid = false;
  }
  if (!valid || address.host.empty() || address.host.find_first_of("/; ") != std::string::npos) {
    Throw(ErrorKind::kUsage, "{} is not an address; write HOST:PORT, such as 127.0.0.1:{}", Quoted(text),
          kDefaultMasterPort);
  }
  return address;
}

std::string Address::ToString() const {
  return is_ipv6() ? Format("[{}]:{}", host, port) : Format("{}:{}", host, port);
}

Address Resolve(const Address& address) {
  if (address.is_wildcard()) return address;
  const Places places = LookUp(address);
  return {NumericHost(places->ai_addr, places->ai_addrlen), address.port};
}

std::string LocalHostToward(const Address& peer) {
  const Places places = LookUp(peer);
  const Descriptor probe(socket(places->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), peer.host);
  sockaddr_storage storage{};
  auto* local = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  if (!probe || connect(probe.number(), places->ai_addr, places->ai_addrlen) != 0 ||
      getsockname(probe.number(), local, &size) != 0) {
    ThrowErrno(ErrorKind::kFailed, "find a route to", peer.host);
  }
  return NumericHost(local, size);
}

}  // namespace sluice
