#include "common/connector/html/page.h"

#include <libxml/HTMLparser.h>
#include <simdutf.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <memory>
#include <new>
#include <utility>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/text/encodings.h"

namespace sluice::html {
namespace {

// The standard's own bounds.
constexpr long kMaxColumnSpan = 1000;
constexpr long kMaxRowSpan = 65534;

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kHiddenTags[] = {"script", "style", "template", "noscript", "select", "textarea"};
// They part the words before and after them.
constexpr std::string_view kBlockTags[] = {"br", "p",  "div", "li", "ul", "ol", "dl",      "dt",         "dd", "hr",
                                           "h1", "h2", "h3",  "h4", "h5", "h6", "caption", "blockquote", "pre"};

const char* Chars(const xmlChar* text) { return reinterpret_cast<const char*>(text); }

bool IsOneOf(std::string_view name, std::span<const std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// Null if it is absent or has no value.
const char* AttributeOf(const xmlChar** attributes, std::string_view name) {
  for (; attributes != nullptr && attributes[0] != nullptr; attributes += 2) {
    if (name == Chars(attributes[0])) return Chars(attributes[1]);
  }
  return nullptr;
}

uint16_t SpanOf(const char* value, long of_zero, long most) {
  char* end = nullptr;
  const long span = value != nullptr ? std::strtol(value, &end, 10) : 1;
  return static_cast<uint16_t>(span == 0 && end != value ? of_zero : std::clamp(span, 1L, most));
}

std::string CharsetOf(const xmlChar** meta) {
  if (const char* charset = AttributeOf(meta, "charset")) return AsciiLower(Trim(charset));
  if (AttributeOf(meta, "http-equiv") == nullptr || AttributeOf(meta, "content") == nullptr) return {};
  const std::string content = AsciiLower(AttributeOf(meta, "content"));
  const size_t found = content.find("charset=");
  const size_t begin = found == std::string::npos ? found : content.find_first_not_of(" \"'", found + 8);
  return begin == std::string::npos ? "" : content.substr(begin, content.find_first_of(" \"';", begin) - begin);
}

// libxml2 gives the standard's tokens. This does what the standard's tree builder does for tables: it supplies the
// tags that were left out.
class PageBuilder {
 public:
  // `encoding` is null where a byte order mark tells it.
  PageBuilder(std::string_view bytes, const char* encoding) {
    xmlInitParser();
    htmlSAXHandler handlers{};
    handlers.startElement = [](void* self, const xmlChar* name, const xmlChar** attributes) {
      Call(self, [&](PageBuilder& builder) { builder.Start(Chars(name), attributes); });
    };
    handlers.endElement = [](void* self, const xmlChar* name) {
      Call(self, [&](PageBuilder& builder) { builder.End(Chars(name)); });
    };
    handlers.characters = handlers.ignorableWhitespace = [](void* self, const xmlChar* text, int size) {
      Call(self, [&](PageBuilder& builder) { builder.Text({Chars(text), static_cast<size_t>(size)}); });
    };
    context_.reset(htmlNewSAXParserCtxt(&handlers, this));
    if (!context_) throw std::bad_alloc();
    xmlCtxtSetErrorHandler(context_.get(), NoteProblem, this);
    htmlCtxtReadMemory(context_.get(), bytes.data(), static_cast<int>(bytes.size()), nullptr, encoding,
                       HTML_PARSE_HTML5 | HTML_PARSE_NOIMPLIED | HTML_PARSE_IGNORE_ENC | HTML_PARSE_HUGE);
    if (failure_) std::rethrow_exception(failure_);
    while (!open_.empty()) End("table");
  }

  Page Take() { return std::move(page_); }
  const std::string& charset() const { return charset_; }
  // Of the encoding or of a limit. Faults of markup are mended, as browsers do.
  const std::string& problem() const { return problem_; }

 private:
  struct OpenTable {
    size_t index = 0;
    uint32_t group = 0;
    Section section = Section::kBody;
    bool in_row = false;
    bool in_cell = false;
  };

  // Nothing may be thrown through the library's frames.
  template <typename Event>
  static void Call(void* self, const Event& event) {
    PageBuilder& builder = *static_cast<PageBuilder*>(self);
    try {
      if (!builder.failure_) event(builder);
    } catch (...) {
      builder.failure_ = std::current_exception();
    }
  }

  static void NoteProblem(void* self, const xmlError* error) {
    std::string& problem = static_cast<PageBuilder*>(self)->problem_;
    const bool is_encoding = error->code == XML_ERR_INVALID_ENCODING || error->code == XML_ERR_UNSUPPORTED_ENCODING;
    if (problem.empty() && (is_encoding || error->level == XML_ERR_FATAL)) problem = Trim(error->message);
  }

  Table& table() { return page_.tables[open_.back().index]; }

  void Start(std::string_view name, const xmlChar** attributes) {
    if (name == "meta" && charset_.empty()) charset_ = CharsetOf(attributes);
    if (!hidden_in_.empty()) return;
    if (name == "table") return StartTable(AttributeOf(attributes, "id"));
    if (open_.empty()) return;
    if (name == "td" || name == "th") return StartCell(name == "th", attributes);
    if (name == "tr") return StartRow();
    if (name == "thead" || name == "tbody" || name == "tfoot") {
      return StartGroup(name == "thead" ? Section::kHead : name == "tfoot" ? Section::kFoot : Section::kBody);
    }
    if (IsOneOf(name, kHiddenTags)) hidden_in_ = name;
    if (IsOneOf(name, kBlockTags)) Text(" ");
  }

  void End(std::string_view name) {
    if (name == hidden_in_ || name == "td" || name == "tr" || name == "table") hidden_in_.clear();
    if (open_.empty() || !hidden_in_.empty()) return;
    if (name == "td" || name == "th") return EndCell();
    if (name == "tr") return EndRow();
    if (name == "thead" || name == "tbody" || name == "tfoot") return StartGroup(Section::kBody);
    if (IsOneOf(name, kBlockTags)) Text(" ");
    if (name != "table") return;
    EndRow();
    open_.pop_back();
  }

  void Text(std::string_view text) {
    if (open_.empty() || !open_.front().in_cell || !hidden_in_.empty()) return;
    for (const char c : text) {
      const bool is_space = c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f';
      if (!is_space || !page_.text.ends_with(' ')) page_.text += is_space ? ' ' : c;
    }
  }

  void StartTable(const char* id) {
    // Only a cell can hold a table.
    if (!open_.empty() && !open_.back().in_cell) End("table");
    open_.push_back({.index = page_.tables.size()});
    page_.tables.push_back({.id = id != nullptr ? id : ""});
  }

  void StartGroup(Section section) {
    EndRow();
    open_.back().section = section;
    ++open_.back().group;
  }

  void StartRow() {
    EndRow();
    int line = 0;
    xmlCtxtGetInputPosition(context_.get(), 0, nullptr, &line, nullptr, nullptr);
    const auto first = static_cast<uint32_t>(table().cells.size());
    table().rows.push_back({first, first, line, open_.back().group, open_.back().section});
    open_.back().in_row = true;
  }

  void EndRow() {
    EndCell();
    open_.back().in_row = false;
  }

  void StartCell(bool is_header, const xmlChar** attributes) {
    EndCell();
    if (!open_.back().in_row) StartRow();
    Text(" ");
    table().cells.push_back({.text_begin = static_cast<uint32_t>(page_.text.size()),
                             .column_span = SpanOf(AttributeOf(attributes, "colspan"), 1, kMaxColumnSpan),
                             .row_span = SpanOf(AttributeOf(attributes, "rowspan"), kMaxRowSpan, kMaxRowSpan),
                             .is_header = is_header});
    ++table().rows.back().cells_end;
    open_.back().in_cell = true;
  }

  void EndCell() {
    if (!open_.back().in_cell) return;
    table().cells.back().text_end = page_.text.size();
    Text(" ");
    open_.back().in_cell = false;
  }

  std::unique_ptr<htmlParserCtxt, decltype(&htmlFreeParserCtxt)> context_{nullptr, htmlFreeParserCtxt};
  Page page_;
  std::vector<OpenTable> open_;
  std::string hidden_in_;  // The tag whose content is being left out.
  std::string charset_;
  std::string problem_;
  std::exception_ptr failure_;
};

std::string ReadAll(InputFile& file) {
  std::string bytes;
  for (size_t count = std::min(file.size(), kMaxPageBytes) + 1;; count = bytes.size()) {
    const size_t held = bytes.size();
    bytes.resize(std::min<size_t>(held + count, kMaxPageBytes + 1));
    bytes.resize(held + file.ReadAt(static_cast<int64_t>(held), bytes.data() + held, bytes.size() - held));
    if (bytes.size() > kMaxPageBytes) {
      Throw(ErrorKind::kFailed, "{} is larger than the limit of {} MB for a page", file.path(),
            kMaxPageBytes / 1'000'000);
    }
    if (bytes.size() < held + count) return bytes;
  }
}

// The encoding that a meta tag near the start names, as browsers understand it.
std::string DeclaredEncoding(std::string_view bytes) {
  constexpr size_t kHeadBytes = 64 << 10;
  const std::string charset = PageBuilder(bytes.substr(0, kHeadBytes), "ISO-8859-1").charset();
  if (charset == "iso-8859-1" || charset == "latin1" || charset == "us-ascii") return "windows-1252";
  return charset.empty() || charset.starts_with("utf") ? "UTF-8" : charset;
}

}  // namespace

std::string_view Page::TextOf(const Cell& cell) const {
  std::string_view rest = std::string_view(text).substr(cell.text_begin, cell.text_end - cell.text_begin);
  while (rest.starts_with(' ') || rest.starts_with(kNoBreakSpace)) rest.remove_prefix(rest.front() == ' ' ? 1 : 2);
  while (rest.ends_with(' ') || rest.ends_with(kNoBreakSpace)) rest.remove_suffix(rest.back() == ' ' ? 1 : 2);
  return rest;
}

Page ReadPage(InputFile& file, bool transcoded) {
  constexpr std::string_view kAdvice = "name the file's encoding, as in encoding: windows-1252";
  const std::string bytes = ReadAll(file);
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  const bool is_utf8 = transcoded || bytes.starts_with(kByteOrderMark);
  const std::string encoding = is_utf16 ? "" : is_utf8 ? "UTF-8" : DeclaredEncoding(bytes);
  const std::string_view valid(bytes.data(), simdutf::validate_utf8_with_errors(bytes.data(), bytes.size()).count);
  if (encoding == "UTF-8" && valid.size() < bytes.size()) {
    Throw(ErrorKind::kFailed, "{} line {}: the text is not valid UTF-8; {}", file.path(),
          std::count(valid.begin(), valid.end(), '\n') + 1, kAdvice);
  }
  PageBuilder builder(bytes, is_utf16 ? nullptr : encoding.c_str());
  if (!builder.problem().empty()) Throw(ErrorKind::kFailed, "{}: {}; {}", file.path(), builder.problem(), kAdvice);
  Page page = builder.Take();
  page.bytes = static_cast<int64_t>(bytes.size());
  return page;
}

}  // namespace sluice::html
