#include "master/parse/shield.h"

namespace sluice {
namespace {

constexpr std::string_view kMarks = ",[]{}:#?";
constexpr unsigned char kFirstShieldByte = 0xF5;
constexpr size_t kNone = std::string_view::npos;

bool IsOneOf(char byte, std::string_view bytes) { return bytes.find(byte) != kNone; }

// The place of the quote that closes a YAML scalar.
size_t YamlQuoteEnd(std::string_view line, size_t open) {
  const char quote = line[open];
  for (size_t at = open + 1; at < line.size(); ++at) {
    if (quote == '"' ? line[at] == '\\' : line.substr(at, 2) == "''") {
      ++at;
    } else if (line[at] == quote) {
      return at;
    }
  }
  return kNone;
}

// The place of the mark that closes an SQL bracket or quote.
size_t SqlEnd(std::string_view line, size_t open) {
  int depth = 0;
  for (size_t at = open; at < line.size(); ++at) {
    if (IsOneOf(line[at], "'\"")) at = line.find(line[at], at + 1);
    if (at == kNone) break;
    depth += static_cast<int>(IsOneOf(line[at], "([")) - static_cast<int>(IsOneOf(line[at], ")]"));
    if (depth == 0) return at;
  }
  return kNone;
}

// Follows just enough of YAML to tell the inside of a plain scalar from its start.
class LineShield {
 public:
  explicit LineShield(std::string_view line) : line_(line), shielded_(line) {}

  std::string Run() && {
    for (size_t at = 0; at < line_.size();) {
      const size_t last = IsBlank(at) ? at : Consume(at);
      if (last == kNone) break;
      at = last + 1;
    }
    return std::move(shielded_);
  }

 private:
  bool IsBlank(size_t at) const { return at >= line_.size() || IsOneOf(line_[at], " \t"); }

  // Returns the place of the last byte that it dealt with, or kNone to leave the rest of the line alone.
  size_t Consume(size_t at) {
    const char byte = line_[at];
    const char before = at == 0 ? ' ' : line_[at - 1];
    if (byte == '#' && IsOneOf(before, " \t")) return kNone;
    if (at_start_) {
      if (IsOneOf(byte, "[{") || (IsOneOf(byte, "-?") && IsBlank(at + 1))) return at;
      if (IsOneOf(byte, "&!")) return line_.find(' ', at);
    }
    const bool was_at_start = at_start_;
    at_start_ = byte == ',' || (byte == ':' && (IsBlank(at + 1) || IsOneOf(before, "'\"")));
    if (line_.substr(at, 2) == "${") return Hide(at, line_.find('}', at));
    if (IsOneOf(byte, "'\"")) {
      if (was_at_start) return YamlQuoteEnd(line_, at);
      // Not the apostrophe of it's, nor the inches of 27".
      return IsOneOf(before, " =<>|'") ? Hide(at, SqlEnd(line_, at)) : at;
    }
    return IsOneOf(byte, "([") ? Hide(at, SqlEnd(line_, at)) : at;
  }

  size_t Hide(size_t first, size_t last) {
    for (size_t at = first; last != kNone && at <= last; ++at) {
      const size_t mark = kMarks.find(line_[at]);
      if (mark != kNone) shielded_[at] = static_cast<char>(kFirstShieldByte + mark);
    }
    return last;
  }

  std::string_view line_;
  std::string shielded_;
  bool at_start_ = true;
};

}  // namespace

std::string Shield(std::string_view line) { return LineShield(line).Run(); }

std::string Unshield(std::string text) {
  for (char& byte : text) {
    const auto value = static_cast<unsigned char>(byte);
    if (value >= kFirstShieldByte) byte = kMarks.at(value - kFirstShieldByte);
  }
  return text;
}

}  // namespace sluice
