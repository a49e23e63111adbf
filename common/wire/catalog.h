// Views, users and stored connections, and the requests about them (see requests.h). The store holds these structs, so
// members are only appended.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "common/plan/submission.h"

namespace sluice {

class JsonWriter;

// A view's file, as it was handed in. It may hold passwords, so it never leaves the master.
struct ViewDefinition {
  Submission submission;
  std::string dataset;  // The one that is the view; empty to leave it to the file.

  static auto Fields(auto& self) { return std::tie(self.submission, self.dataset); }
};

struct View {
  std::string name;
  int64_t level = 0;
  std::string source;                // Who provides it.
  std::vector<std::string> storage;  // The files and tables that it reads itself.
  std::string description;
  std::map<std::string, std::string> parameters;             // With their defaults.
  std::vector<std::pair<std::string, std::string>> columns;  // Names and types, when it was added.
  std::vector<std::string> views;                            // That it reads itself.
  std::vector<std::string> connections;                      // The stored ones that it reads itself.
  std::vector<std::string> used_by;                          // Views. Only in the answer to ShowViewRequest.
  std::string stamp;                                         // Of the request that added it.

  static auto Fields(auto& self) {
    return std::tie(self.name, self.level, self.source, self.storage, self.description, self.parameters, self.columns,
                    self.views, self.connections, self.used_by, self.stamp);
  }
};

void WriteView(const View& view, JsonWriter& json);

// A place is a local path, an s3:// prefix, "connection:NAME" or "endpoint:URL".
inline constexpr std::string_view kConnectionPlace = "connection:";
inline constexpr std::string_view kEndpointPlace = "endpoint:";

struct Grants {
  int64_t level = 0;
  std::vector<std::string> readable;
  std::vector<std::string> writable;  // These may be read too.

  static auto Fields(auto& self) { return std::tie(self.level, self.readable, self.writable); }
};

struct User {
  std::string name;
  bool is_admin = false;
  Grants grants;

  static auto Fields(auto& self) { return std::tie(self.name, self.is_admin, self.grants); }
};

struct AddViewRequest {
  static constexpr std::string_view kKind = "add view";
  using Answer = View;

  ViewDefinition definition;
  std::map<std::string, std::string> heading;  // Overrides the file's name, level, source or description.
  bool replace = false;
  std::string stamp;  // Random, so that a repeated request is known as such.
  static auto Fields(auto& self) { return std::tie(self.definition, self.heading, self.replace, self.stamp); }
};

struct ListViewsRequest {
  static constexpr std::string_view kKind = "list views";
  using Answer = std::vector<View>;

  static auto Fields(auto& /*self*/) { return std::tie(); }
};

struct ShowViewRequest {
  static constexpr std::string_view kKind = "show view";
  using Answer = View;

  std::string name;
  static auto Fields(auto& self) { return std::tie(self.name); }
};

struct FindViewsRequest {
  static constexpr std::string_view kKind = "find views";
  using Answer = std::vector<View>;  // The best first.

  std::string text;
  int64_t count = 10;
  static auto Fields(auto& self) { return std::tie(self.text, self.count); }
};

struct RemoveViewRequest {
  static constexpr std::string_view kKind = "remove view";
  using Answer = std::string;

  std::string name;
  static auto Fields(auto& self) { return std::tie(self.name); }
};

struct AddConnectionRequest {
  static constexpr std::string_view kKind = "add connection";
  using Answer = std::string;

  std::string name;
  std::string url;
  std::string folder;  // Where a relative path in the URL starts.
  bool replace = false;
  static auto Fields(auto& self) { return std::tie(self.name, self.url, self.folder, self.replace); }
};

struct ListConnectionsRequest {
  static constexpr std::string_view kKind = "list connections";
  using Answer = std::map<std::string, std::string>;  // Names, each with its URL's scheme.

  static auto Fields(auto& /*self*/) { return std::tie(); }
};

struct RemoveConnectionRequest {
  static constexpr std::string_view kKind = "remove connection";
  using Answer = std::string;

  std::string name;
  static auto Fields(auto& self) { return std::tie(self.name); }
};

// The client makes the key, so that the master never sees its secret half.
struct AddUserRequest {
  static constexpr std::string_view kKind = "add user";
  using Answer = User;

  User user;
  std::string public_key;
  static auto Fields(auto& self) { return std::tie(self.user, self.public_key); }
};

struct ChangeUserRequest {
  static constexpr std::string_view kKind = "change user";
  using Answer = User;

  std::string name;
  std::optional<int64_t> level;
  Grants places;
  bool revoke = false;
  static auto Fields(auto& self) { return std::tie(self.name, self.level, self.places, self.revoke); }
};

struct ListUsersRequest {
  static constexpr std::string_view kKind = "list users";
  using Answer = std::vector<User>;

  static auto Fields(auto& /*self*/) { return std::tie(); }
};

struct RemoveUserRequest {
  static constexpr std::string_view kKind = "remove user";
  using Answer = std::string;

  std::string name;
  static auto Fields(auto& self) { return std::tie(self.name); }
};

}  // namespace sluice
