#include "common/connector/file/partition_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/text/encodings.h"

namespace sluice::files {
namespace {

constexpr std::string_view kNull = "__HIVE_DEFAULT_PARTITION__";
constexpr std::string_view kReserved = "\"#%'*+/:<=>?[\\]^{|} ";

void AppendEscaped(std::string_view text, bool escape_first, std::string& out) {
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (escape_first || absl::ascii_iscntrl(byte) || kReserved.find(letter) != std::string_view::npos) {
      out += Format("%{:02X}", byte);
    } else {
      out += letter;
    }
    escape_first = false;
  }
}

}  // namespace

std::string PartitionFolder(std::string_view name, std::optional<std::string_view> value) {
  std::string folder;
  // Readers pass over folders that start with these.
  AppendEscaped(name, name.starts_with('.') || name.starts_with('_'), folder);
  folder += '=';
  if (!value) return folder += kNull;
  // DuckDB takes the word NULL for a NULL as well.
  AppendEscaped(*value, *value == kNull || EqualsIgnoreCase(*value, "null"), folder);
  return folder;
}

std::optional<PartitionKey> ParsePartitionFolder(std::string_view folder) {
  const size_t sign = folder.find('=');
  if (sign == 0 || sign == std::string_view::npos) return std::nullopt;
  const std::string_view value = folder.substr(sign + 1);
  return PartitionKey{PercentDecoded(folder.substr(0, sign)),
                      value == kNull ? PartitionValue() : PercentDecoded(value)};
}

std::vector<PartitionKey> PartitionKeysOf(std::string_view relative_path) {
  std::vector<PartitionKey> keys;
  for (const std::string_view folder : absl::StrSplit(relative_path.substr(0, relative_path.rfind('/') + 1), '/')) {
    if (auto key = ParsePartitionFolder(folder)) keys.push_back(std::move(*key));
  }
  return keys;
}

}  // namespace sluice::files
