#include "master/catalog/rights.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/file/output.h"
#include "common/io/local_files.h"

namespace sluice {
namespace {

constexpr size_t kMaxNameBytes = 128;

bool IsWithin(const std::string& path, const std::string& folder) {
  return folder == "/" || (path + "/").starts_with(folder + "/");
}

template <typename Covers>
bool AnyGrant(const Grants& grants, Use use, const Covers& covers) {
  return std::ranges::any_of(grants.writable, covers) ||
         (use == Use::kRead && std::ranges::any_of(grants.readable, covers));
}

// Where such a path leads cannot be told from its text: a wildcard may match a link, and S3 servers differ about dots.
bool ClimbsBlindly(const std::string& path) {
  const size_t from = path.starts_with(kS3Scheme) ? 0 : path.find_first_of("*?[");
  return (path + "/").find("/../", from) != std::string::npos;
}

// A staging holds rows as they were before views were hidden from them.
bool IsInStaging(const std::string& path) {
  return path.find(Format("/{}", files::kStagingPrefix)) != std::string::npos;
}

}  // namespace

bool Rights::Holds(std::string_view kind, const std::string& name, Use use) const {
  const std::string place = std::string(kind) + name;
  return is_admin || AnyGrant(grants, use, [&](const std::string& granted) { return granted == place; });
}

bool Rights::Reaches(const std::string& path, Use use) const {
  if (is_admin) return true;
  if (ClimbsBlindly(path)) return false;
  const std::string real = path.starts_with(kS3Scheme) ? path : ResolvePath(path);
  if (IsInStaging(real) || IsWithin(real, state_folder) || IsWithin(real, "/proc")) return false;
  if (use == Use::kWrite && IsWithin(state_folder, real)) return false;
  return AnyGrant(grants, use, [&](const std::string& granted) { return IsWithin(real, granted); });
}

std::string CanonicalPlace(const std::string& place) {
  if (place.starts_with(kConnectionPlace) || place.starts_with(kEndpointPlace)) return place;
  if (place.find_first_of("*?") != std::string::npos) {
    Throw(ErrorKind::kUsage, "a grant takes no wildcard; name the folder, which covers all that is in it");
  }
  if (place.starts_with('/')) return ResolvePath(place);
  std::string prefix = place.substr(0, place.find_last_not_of('/') + 1);
  if (!prefix.starts_with(kS3Scheme)) {
    Throw(ErrorKind::kUsage, "a grant is a path, s3://BUCKET/PREFIX, connection:NAME or endpoint:URL");
  }
  return prefix;
}

void CheckCatalogName(std::string_view kind, const std::string& name) {
  const auto is_sign = [](char sign) { return absl::ascii_islower(sign) || absl::ascii_isdigit(sign) || sign == '_'; };
  if (name.empty() || name.size() > kMaxNameBytes || absl::ascii_isdigit(name[0]) ||
      !std::ranges::all_of(name, is_sign)) {
    Throw(ErrorKind::kUsage, "{} cannot name a {}; use up to {} of a-z, 0-9 and _, and start with a letter",
          Quoted(name), kind, kMaxNameBytes);
  }
}

}  // namespace sluice
