#include "master/parse/document.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <simdutf.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "common/base/strings.h"
#include "common/text/encodings.h"
#include "master/parse/shield.h"

namespace sluice {
namespace {

constexpr size_t kMaxDocumentBytes = 4 << 20;
constexpr size_t kMaxDepth = 64;
// With every alias written out.
constexpr size_t kMaxTreeBytes = 64 << 20;
constexpr std::string_view kMergeKey = "<<";
constexpr std::string_view kTabAdvice = "YAML does not allow tabs for indentation; use spaces";

int32_t Characters(std::string_view text) {
  return static_cast<int32_t>(simdutf::count_utf8(text.data(), text.size()));
}

// Turns yaml-cpp's marks, which count bytes from 0, into locations, which count characters from 1.
class Locator {
 public:
  explicit Locator(std::span<const std::string_view> lines) : lines_(lines) {}

  Location operator()(const YAML::Mark& mark) {
    if (mark.is_null() || mark.line >= std::ssize(lines_)) return {static_cast<int32_t>(lines_.size()), 1};
    // Marks mostly ascend, so counting on from the last one keeps a long line cheap.
    const std::string_view line = lines_[mark.line];
    const size_t byte = std::min(static_cast<size_t>(mark.column), line.size());
    if (last_.line != mark.line + 1) {
      last_ = {mark.line + 1, 1};
      last_byte_ = 0;
    }
    last_.column += byte >= last_byte_ ? Characters(line.substr(last_byte_, byte - last_byte_))
                                       : -Characters(line.substr(byte, last_byte_ - byte));
    last_byte_ = byte;
    return last_;
  }

 private:
  std::span<const std::string_view> lines_;
  Location last_;
  size_t last_byte_ = 0;
};

size_t BytesOf(const Option& option) {
  size_t bytes = sizeof(Option) + option.text.size() + option.key.size();
  for (const Option& item : option.items) bytes += BytesOf(item);
  return bytes;
}

size_t DepthOf(const Option& option) {
  size_t depth = 0;
  for (const Option& item : option.items) depth = std::max(depth, DepthOf(item));
  return depth + 1;
}

// Builds the tree from the parser's events. yaml-cpp's own nodes would lose quotes, repeated keys and NULL's spelling.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, std::span<const std::string_view> lines, std::vector<Mistake>& mistakes)
      : text_(text), locate_(lines), mistakes_(mistakes) {}

  Option TakeRoot() { return root_ ? std::move(*root_) : Option{.location = {1, 1}}; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The mark of a value that was left out is that of whatever follows it.
    Option value{.text = std::string(NullSpelling(mark)), .location = locate_(mark)};
    if (value.text.empty() && !open_.empty()) {
      value.location = open_.back().key ? open_.back().key->location : open_.back().option.location;
    }
    if (root_ && value.text.empty()) return;
    Add(std::move(value), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Mistake(locate_(mark), "an alias cannot be used inside what it names");
    Spend(BytesOf(found->second), DepthOf(found->second), locate_(mark));
    Place(found->second);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    CheckTag(mark, tag);
    Option value{.text = Unshield(text), .location = locate_(mark)};
    const std::string_view written = TextAt(mark);
    if (written.starts_with('\'') || written.starts_with('"')) {
      value.quote = written[0];
      ++value.location.column;
    } else if (written.starts_with('|') || written.starts_with('>')) {
      const std::string_view body = written.substr(written.find('\n') + 1);
      value.location = {mark.line + 2, static_cast<int32_t>(std::min(body.find_first_not_of(' '), body.size())) + 1};
    }
    Add(std::move(value), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Option::Kind::kList, mark, tag, anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Option::Kind::kMap, mark, tag, anchor);
  }
  void OnMapEnd() override { Close(); }

 private:
  struct Frame {
    Option option;
    YAML::anchor_t anchor = 0;
    std::optional<Option> key;  // Whose value comes next.
    std::map<std::string, int32_t> key_lines;
    std::vector<Option> merged;
  };

  std::string_view TextAt(const YAML::Mark& mark) const {
    return text_.substr(std::min(static_cast<size_t>(mark.pos), text_.size()));
  }

  std::string_view NullSpelling(const YAML::Mark& mark) const {
    const std::string_view rest = TextAt(mark);
    const std::string_view word = absl::StripAsciiWhitespace(rest.substr(0, rest.find_first_of(",]}:#\n")));
    const bool is_key = absl::StripLeadingAsciiWhitespace(rest.substr(word.size())).starts_with(':');
    const bool wants_key = !open_.empty() && open_.back().option.is_map() && !open_.back().key;
    return (word == "~" || EqualsIgnoreCase(word, "null")) && (wants_key || !is_key) ? word : "";
  }

  void CheckTag(const YAML::Mark& mark, const std::string& tag) {
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org")) {
      throw Mistake(locate_(mark), "YAML reads a word after '!' as a tag; write 'not' in SQL, or use double quotes");
    }
  }

  void Spend(size_t bytes, size_t depth, Location location) {
    if (open_.size() + depth > kMaxDepth) {
      throw Mistake(location, Format("this is nested more than {} levels deep", kMaxDepth));
    }
    spent_bytes_ += bytes;
    if (spent_bytes_ > kMaxTreeBytes) {
      throw Mistake(location,
                    Format("the document, with its aliases written out, is larger than {} MB", kMaxTreeBytes >> 20));
    }
  }

  void Open(Option::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    CheckTag(mark, tag);
    Spend(0, 1, locate_(mark));
    open_.push_back({{.kind = kind, .location = locate_(mark)}, anchor});
  }

  void Close() {
    Frame frame = std::move(open_.back());
    open_.pop_back();
    for (Option& item : frame.merged) {
      if (frame.key_lines.emplace(item.key, 0).second) frame.option.items.push_back(std::move(item));
    }
    Add(std::move(frame.option), frame.anchor);
  }

  void Add(Option value, YAML::anchor_t anchor) {
    Spend(anchor == YAML::NullAnchor ? sizeof(Option) + value.text.size() : BytesOf(value), 1, value.location);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    Place(std::move(value));
  }

  void Place(Option value) {
    if (open_.empty()) {
      if (root_) value.Fail("a second YAML document starts here; a file holds one workflow, so remove the '---'");
      root_ = std::move(value);
      return;
    }
    Frame& frame = open_.back();
    if (frame.option.is_list()) return frame.option.items.push_back(std::move(value));
    if (frame.key) return PlaceValue(frame, *std::exchange(frame.key, std::nullopt), std::move(value));
    if (!value.is_scalar()) value.Fail("a name is expected here, not a list or a map");
    frame.key = std::move(value);
  }

  void PlaceValue(Frame& frame, const Option& key, Option value) {
    if (key.text == kMergeKey && key.quote == 0) {
      for (const Option& map : value.AsList()) {
        if (!map.is_map()) key.Fail("'<<' takes a map or a list of maps, such as <<: *defaults");
        frame.merged.insert(frame.merged.end(), map.items.begin(), map.items.end());
      }
      return;
    }
    const auto [first, is_new] = frame.key_lines.emplace(key.text, key.location.line);
    if (!is_new) {
      mistakes_.emplace_back(key.location,
                             Format("duplicate key {}: it is on line {} already", Quoted(key.text), first->second));
      return;
    }
    value.key = key.text;
    value.key_location = key.location;
    frame.option.items.push_back(std::move(value));
  }

  std::string_view text_;
  Locator locate_;
  std::vector<Mistake>& mistakes_;
  std::vector<Frame> open_;
  std::map<YAML::anchor_t, Option> anchors_;
  std::optional<Option> root_;
  size_t spent_bytes_ = 0;
};

bool IsIndentedByTab(std::string_view line) {
  const size_t start = line.find_first_not_of(" \t");
  return start != std::string_view::npos && line[start] != '#' && line.find('\t') < start;
}

void CheckEncoding(std::string_view line, int32_t number) {
  const simdutf::result valid = simdutf::validate_utf8_with_errors(line.data(), line.size());
  const auto control = std::ranges::find_if(line, [](char byte) { return absl::ascii_iscntrl(byte) && byte != '\t'; });
  const size_t place = std::min(valid.count, static_cast<size_t>(control - line.begin()));
  if (place < line.size()) {
    throw Mistake({number, Characters(line.substr(0, place)) + 1},
                  "this is not plain UTF-8 text; save the file as UTF-8, with LF or CRLF line ends");
  }
}

void CheckLine(std::string_view line, int32_t number) {
  CheckEncoding(line, number);
  // Text copied from a web page often has these, and YAML would take one for part of a name.
  const size_t space = line.find("\u00A0");
  const std::string_view before = line.substr(0, space);
  if (space != std::string_view::npos && before.find_first_of("'\"#") == std::string_view::npos &&
      (before.ends_with(':') || before.find_first_not_of(" -") == std::string_view::npos)) {
    throw Mistake({number, Characters(before) + 1}, "this is a no-break space; type a plain space in its place");
  }
  if (line.starts_with("```")) throw Mistake({number, 1}, "this Markdown fence is no part of the YAML; remove it");
  if (line.starts_with('\t') && IsIndentedByTab(line)) throw Mistake({number, 1}, std::string(kTabAdvice));
}

// Whether a value opens with a quote and goes on after it is closed, as in: filter: "Unit Price" > 5
bool GoesOnAfterQuotes(std::string_view line) {
  const size_t open = line.find_first_of("'\"");
  if (open == std::string_view::npos) return false;
  const size_t close = line.find(line[open], open + 1);
  const std::string_view before = Trim(line.substr(0, open));
  if (close == std::string_view::npos || before.empty() || before.find_last_of(":-[") != before.size() - 1)
    return false;
  const std::string_view after = Trim(line.substr(close + 1));
  return !after.empty() && after.find_first_of(",:]}#'") != 0;
}

Mistake Explained(const YAML::Exception& error, std::span<const std::string_view> lines) {
  const Location location = Locator(lines)(error.mark);
  for (int32_t number = location.line; number >= std::max(1, location.line - 1); --number) {
    const std::string_view line = lines[number - 1];
    if (IsIndentedByTab(line)) return {{number, static_cast<int32_t>(line.find('\t')) + 1}, std::string(kTabAdvice)};
  }
  if (const std::string_view line = lines[location.line - 1]; GoesOnAfterQuotes(line)) {
    return {{location.line, Characters(line.substr(0, line.find_first_of("'\""))) + 1},
            "YAML ends a value that starts with a quote at the next one; put the whole expression in ( )"};
  }
  return {location, Format("this is not valid YAML ({}); check the indentation and the brackets, and put a value that "
                           "holds ': ' or starts with * or % in double quotes",
                           Unshield(error.msg))};
}

}  // namespace

std::vector<std::string_view> LinesOf(std::string_view text) {
  std::vector<std::string_view> lines = absl::StrSplit(absl::StripPrefix(text, kByteOrderMark), '\n');
  for (std::string_view& line : lines) line = absl::StripSuffix(line, "\r");
  if (lines.size() > 1 && lines.back().empty()) lines.pop_back();
  return lines;
}

void CheckPlainText(std::string_view text) {
  int32_t number = 0;
  for (const std::string_view line : LinesOf(text)) CheckEncoding(line, ++number);
}

Option ParseYaml(std::string_view text, std::vector<Mistake>& mistakes) {
  if (text.size() > kMaxDocumentBytes)
    throw Mistake({}, Format("the file is larger than {} MB", kMaxDocumentBytes >> 20));
  const std::vector<std::string_view> lines = LinesOf(text);
  std::string shielded;
  for (size_t index = 0; index < lines.size(); ++index) {
    CheckLine(lines[index], static_cast<int32_t>(index) + 1);
    shielded += Shield(lines[index]) + '\n';
  }
  std::istringstream stream(shielded);
  TreeBuilder builder(shielded, lines, mistakes);
  try {
    YAML::Parser parser(stream);
    if (parser.HandleNextDocument(builder)) parser.HandleNextDocument(builder);
  } catch (const YAML::Exception& error) {
    throw Explained(error, lines);
  }
  return builder.TakeRoot();
}

std::vector<std::string> EnvironmentNames(std::string_view text) {
  constexpr std::string_view kOpening = "${env:";
  std::set<std::string> names;
  for (size_t at = text.find(kOpening); at != std::string_view::npos; at = text.find(kOpening, at)) {
    at += kOpening.size();
    const size_t end = text.find_first_of("}$\n", at);
    if (end != std::string_view::npos && text[end] == '}') names.emplace(text.substr(at, end - at));
  }
  return {names.begin(), names.end()};
}

}  // namespace sluice
