// Records as small trees of named elements with text: what XML and HTML have in common.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/base/range.h"
#include "common/io/input_file.h"

namespace sluice::xml {

struct ElementName {
  // What it is known by: the name, and then, unless it is a plain element, a zero byte and what sets it apart.
  std::string key;
  std::string qualifier;  // As in Shape.

  static ElementName Of(std::string_view name, std::string_view prefix, std::string_view uri, bool is_attribute);
  static std::string_view NameIn(std::string_view key) { return key.substr(0, key.find('\0')); }
  static bool IsAttribute(std::string_view key) { return key.ends_with(std::string_view("\0@", 2)); }
};

// An attribute counts as a child.
struct Element {
  const ElementName* name = nullptr;
  uint32_t end = 0;  // The index after its descendants, which follow it.
  uint32_t text_begin = 0;
  uint32_t text_end = 0;
  bool is_attribute = false;
  bool has_own_text = false;  // More than spaces, outside its children.
};

struct ElementRecord {
  std::vector<Element> elements;  // The record itself comes first.
  std::string text;               // An element's text includes that of its descendants.
  std::string attribute_text;
  std::string flaw;  // Why it cannot be a row.
  int64_t line = 0;
  Range bytes;  // From within its start tag to its end, if that is known.
};

struct ElementOptions {
  std::string selector;     // The `record` or the `table`.
  bool transcoded = false;  // `encoding` has made it UTF-8, whatever the file says.
  std::optional<bool> header;
  std::vector<std::string> nulls;

  static auto Fields(auto& self) { return std::tie(self.selector, self.transcoded, self.header, self.nulls); }
};

using RecordVisitor = std::function<void(const ElementRecord&)>;

// Reads one file from its start. For one thread.
class ElementStream {
 public:
  virtual ~ElementStream() = default;

  // Reads a few kilobytes, and visits the records that end in them. False if the file has ended.
  virtual bool Feed(const RecordVisitor& visit) = 0;

  virtual int64_t bytes_read() const = 0;
  // The names that are columns even if there is no record.
  virtual std::span<const ElementName> columns() const { return {}; }
  virtual int64_t empty_rows_skipped() const { return 0; }
  // For `preview`.
  virtual std::vector<std::string> Guesses() const { return {}; }
};

// Both arguments outlive the stream.
using OpenStream = std::unique_ptr<ElementStream> (*)(InputFile& file, const ElementOptions& options);

inline ElementName ElementName::Of(std::string_view name, std::string_view prefix, std::string_view uri,
                                   bool is_attribute) {
  ElementName result{std::string(name), std::string(prefix.empty() && is_attribute ? "attribute" : prefix)};
  if (!uri.empty()) (result.key += '\0') += uri;
  if (is_attribute) (result.key += '\0') += '@';
  return result;
}

}  // namespace sluice::xml
