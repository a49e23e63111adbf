// What one caller may read and write. Anything that is not granted is refused.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/wire/catalog.h"

namespace sluice {

enum class Use : uint8_t { kRead, kWrite };

struct Rights {
  bool is_admin = false;
  Grants grants;
  std::string state_folder;  // The master's, resolved. No grant opens it.

  static Rights Admin() { return {.is_admin = true}; }

  bool Sees(const View& view) const { return is_admin || view.level <= grants.level; }

  // Of a "connection:" or an "endpoint:" place.
  bool Holds(std::string_view kind, const std::string& name, Use use) const;
  // Of an absolute path or an s3:// URL, which may be a glob. Links and dots count as where they lead.
  bool Reaches(const std::string& path, Use use) const;
};

// The form in which a place is granted: a path is resolved once, here, so that a later link cannot move the grant.
std::string CanonicalPlace(const std::string& place);

// Throws unless the name suits a view, a user or a connection.
void CheckCatalogName(std::string_view kind, const std::string& name);

}  // namespace sluice
