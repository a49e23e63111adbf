#include "common/connector/server.h"

namespace sluice {
namespace {

constexpr std::string_view kClaimPrefix = "the cursor ";

}  // namespace

std::string CursorClaim(const CursorMove& move) {
  return Format("{}{} of {}", kClaimPrefix, move.name, move.to.dataset);
}

std::optional<std::string> OverlapRefusal(std::string_view claim) {
  if (!claim.starts_with(kClaimPrefix)) return std::nullopt;
  return Format("another run is using {}, and incremental runs must not overlap; run again once it has ended", claim);
}

void ThrowRunsOverlap(const CursorMove& move) { throw Error(ErrorKind::kFailed, *OverlapRefusal(CursorClaim(move))); }

}  // namespace sluice
