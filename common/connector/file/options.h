// The options that a file's `read` and `write` share: where it is, and in which format.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/connector/file/file_connector.h"
#include "common/connector/s3/s3_store.h"
#include "common/io/compression.h"
#include "common/io/glob.h"

namespace sluice::files {

// Of the state in a ConnectorSpec, and of all that is staged.
inline constexpr uint8_t kStateVersion = 1;
void CheckStateVersion(uint8_t version);

// A bare path, or a list of them, becomes a map with `path`.
Option AsOptionMap(const Option& option);

// Splits one path into where it starts (the workflow's folder, the root or a bucket) and the rest.
Glob AnchorPath(const Option& path, const BindContext& context);

// Nothing for a local path.
std::optional<S3Settings> S3SettingsFor(const Glob& path, const Option& options, const BindContext& context);
std::shared_ptr<const FileStore> StoreFor(const std::optional<S3Settings>& s3);

// What a file's name says.
struct NamedKind {
  const FileFormat* format = nullptr;  // Null for an unknown extension.
  Compression compression = Compression::kNone;
};
NamedKind KindOfName(std::string_view path, FormatTable formats);

// The `format` option; null without it.
const FileFormat* ChosenFormat(const Option& options, FormatTable formats);
// For a name in a stored plan.
const FileFormat& FormatNamed(std::string_view name, FormatTable formats);
[[noreturn]] void FailForUnknownFormat(const Option& path, std::string_view file, FormatTable formats);

// The `compression` option, where it means compression of the whole file.
std::optional<Compression> ChosenCompression(const Option& options);

}  // namespace sluice::files
