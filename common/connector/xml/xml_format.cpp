#include "common/connector/xml/xml_format.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "common/base/strings.h"
#include "common/connector/record/shape.h"
#include "common/connector/xml/element_decoder.h"
#include "common/connector/xml/sax_parser.h"

namespace sluice {
namespace xml {
namespace {

constexpr std::string_view kSchemaInstance = "http://www.w3.org/2001/XMLSchema-instance";
constexpr int64_t kOutlineBytes = 1 << 20;
constexpr size_t kMaxListedNames = 200;
constexpr size_t kMaxRecordElements = 10'000'000;

constexpr OptionSpec kReadOptions[] = {
    {"record", OptionSpec::Shape::kText, "The element that is one row, as `item` or `items/item`."},
    {"nulls", OptionSpec::Shape::kList, "Words that stand for NULL, besides the empty text."},
    {"decimal", OptionSpec::Shape::kChoice, "The decimal mark. By default the values tell.", ".|,"},
    {"date_format", OptionSpec::Shape::kText, "How dates are spelled, such as %d/%m/%Y. By default the values tell."},
};

std::string_view ViewOf(const char* text) { return text != nullptr ? text : ""; }

// Whether "item" or "shop:item" names the element.
bool Names(std::string_view step, const SaxName& name) {
  const size_t colon = step.find(':');
  if (step == name.local) return true;
  return colon != std::string_view::npos && step.substr(0, colon) == ViewOf(name.prefix) &&
         step.substr(colon + 1) == name.local;
}

// Whether "items/item" names the last of the open elements. With a slash in front it starts at the root.
bool Selects(std::string_view selector, std::span<const SaxName> open) {
  for (; !open.empty(); open = open.first(open.size() - 1)) {
    const size_t slash = selector.rfind('/');
    if (!Names(selector.substr(slash + 1), open.back())) return false;
    if (slash == std::string_view::npos) return true;
    selector = selector.substr(0, slash);
    if (selector.empty()) return open.size() == 1;
    if (selector == "/") return true;
  }
  return false;
}

class XmlStream : public ElementStream, SaxParser {
 public:
  XmlStream(InputFile& file, const ElementOptions& options) : SaxParser(file, options.transcoded), options_(options) {}

  bool Feed(const RecordVisitor& visit) override {
    visit_ = &visit;
    return ParseMore();
  }
  int64_t bytes_read() const override { return bytes_parsed(); }

 private:
  const ElementName* Intern(const SaxName& name, bool is_attribute) {
    const NameKey key(name.local, name.uri, is_attribute);
    auto& recent = recent_names_[reinterpret_cast<uintptr_t>(name.local) % std::size(recent_names_)];
    if (recent != nullptr && recent->first == key) return &recent->second;
    const auto [entry, is_new] = names_.try_emplace(key);
    if (is_new) entry->second = ElementName::Of(name.local, ViewOf(name.prefix), ViewOf(name.uri), is_attribute);
    recent = &*entry;
    return &entry->second;
  }

  bool wants_content() const override { return !inside_.empty(); }

  void OnStart(const SaxName& name) override {
    if (inside_.empty()) {
      if (outside_.empty()) CheckRoot(name);
      outside_.push_back(name);
      if (!Selects(options_.selector, outside_)) return;
      StartRecord();
    }
    inside_.push_back(record_.elements.size());
    Add({.name = Intern(name, false), .text_begin = static_cast<uint32_t>(record_.text.size())});
  }

  void OnAttribute(const SaxName& name, std::string_view value) override {
    // Such attributes speak to validators: xsi:nil, xsi:schemaLocation.
    if (ViewOf(name.uri) == kSchemaInstance && ViewOf(name.local) != "type") return;
    const auto begin = static_cast<uint32_t>(record_.attribute_text.size());
    record_.attribute_text += value;
    Add({Intern(name, true), static_cast<uint32_t>(record_.elements.size() + 1), begin,
         static_cast<uint32_t>(record_.attribute_text.size()), true, true});
  }

  void OnText(std::string_view text) override {
    if (inside_.empty()) return;
    record_.text += text;
    CheckSize();
    bool& has_own_text = record_.elements[inside_.back()].has_own_text;
    has_own_text = has_own_text || !Trim(text).empty();
  }

  void OnMissingText(const std::string& reason) override {
    // Outside the records it might stand for some, as when a whole file is included.
    if (inside_.empty()) Fail(reason);
    record_.flaw = reason;
  }

  void OnEnd() override {
    if (!inside_.empty()) {
      Element& element = record_.elements[inside_.back()];
      element.end = record_.elements.size();
      element.text_end = record_.text.size();
      inside_.pop_back();
      if (!inside_.empty()) return;
      record_.bytes.end = position().offset;
      (*visit_)(record_);
    }
    outside_.pop_back();
  }

  // A file of another kind among the input would otherwise just give no rows.
  void CheckRoot(const SaxName& root) const {
    const std::string_view path = options_.selector;
    if (!path.starts_with('/') || path.starts_with("//") || Names(path.substr(1, path.find('/', 1) - 1), root)) return;
    Fail(Format("the root is {}, but the records are {}; set `record` to their name alone", Quoted(root.local), path));
  }

  void StartRecord() {
    record_.elements.clear();
    record_.text.clear();
    record_.attribute_text.clear();
    record_.flaw.clear();
    const Position start = position();
    record_.line = start.line;
    record_.bytes.begin = start.offset;
  }

  void Add(const Element& element) {
    record_.elements.push_back(element);
    CheckSize();
  }

  void CheckSize() const {
    if (record_.text.size() + record_.attribute_text.size() > record::kMaxRecordBytes ||
        record_.elements.size() > kMaxRecordElements) {
      Fail(Format("a record is larger than the limit of {} MB or {} elements; name a smaller element in `record`",
                  record::kMaxRecordBytes / 1'000'000, kMaxRecordElements));
    }
  }

  using NameKey = std::tuple<const char*, const char*, bool>;

  const ElementOptions& options_;
  const RecordVisitor* visit_ = nullptr;
  std::map<NameKey, ElementName> names_;
  const std::pair<const NameKey, ElementName>* recent_names_[509] = {};
  std::vector<SaxName> outside_;  // The open elements, down to the record's.
  std::vector<uint32_t> inside_;  // The open elements of the record.
  ElementRecord record_;
};

std::unique_ptr<ElementStream> OpenXml(InputFile& file, const ElementOptions& options) {
  return std::make_unique<XmlStream>(file, options);
}

// The elements of a file by their paths, to choose `record` or to check it.
class Outline : SaxParser {
 public:
  // Stops at the first element that the options select or, if they have no selector, after a sample.
  Outline(InputFile& file, const ElementOptions& options) : SaxParser(file, options.transcoded), options_(options) {
    while (!found_ && (!options.selector.empty() || bytes_parsed() < kOutlineBytes) && ParseMore()) {
    }
  }

  bool found() const { return found_; }
  // Whether there is at most a root element, without children.
  bool is_empty() const { return entries_.size() <= 2; }

  std::vector<std::string> names() const {
    std::set<std::string> names;
    for (size_t i = 1; i < std::min(entries_.size(), kMaxListedNames); ++i) names.insert(entries_[i].name);
    return {names.begin(), names.end()};
  }

  // The paths of the outermost elements that repeat and have parts. Failing that, the path of the
  // first element that is more than a wrapper.
  std::vector<std::string> Candidates() const {
    std::vector<std::string> with_parts;
    CollectRepeated(entries_[0], "", with_parts);
    if (!with_parts.empty()) return with_parts;
    std::string path;
    const Entry* entry = entries_.data();
    while (entry->children.size() == 1) {
      const Entry& child = entries_[entry->children.begin()->second];
      if (!path.empty() && !child.has_parts() && !child.repeats) break;
      path += '/' + child.name;
      entry = &child;
    }
    return {path};
  }

 private:
  struct Entry {
    bool has_parts() const { return has_attributes || !children.empty(); }

    std::string name;
    std::map<std::string, size_t, std::less<>> children;
    int64_t count = 0;
    int64_t last_parent = -1;  // The parent's count when it was last seen.
    bool repeats = false;
    bool has_attributes = false;
  };

  void CollectRepeated(const Entry& parent, const std::string& path, std::vector<std::string>& found) const {
    for (const auto& [name, index] : parent.children) {
      const Entry& child = entries_[index];
      if (!child.repeats) CollectRepeated(child, path + '/' + name, found);
      if (child.repeats && child.has_parts()) found.push_back(path + '/' + name);
    }
  }

  void OnStart(const SaxName& name) override {
    open_names_.push_back(name);
    found_ |= Selects(options_.selector, open_names_);
    const int64_t parent = entries_[open_.back()].count;
    const auto [place, is_new] = entries_[open_.back()].children.try_emplace(name.local, entries_.size());
    open_.push_back(place->second);
    if (is_new) entries_.push_back({.name = name.local});
    Entry& entry = entries_[open_.back()];
    entry.repeats |= std::exchange(entry.last_parent, parent) == parent;
    ++entry.count;
  }
  void OnEnd() override {
    open_.pop_back();
    open_names_.pop_back();
  }
  void OnAttribute(const SaxName& /*name*/, std::string_view /*value*/) override {
    entries_[open_.back()].has_attributes = true;
  }
  bool wants_content() const override { return true; }

  const ElementOptions& options_;
  std::vector<Entry> entries_{1};  // The first stands for the file.
  std::vector<size_t> open_{0};
  std::vector<SaxName> open_names_;
  bool found_ = false;
};

// A name that no file has is taken for a slip, unless the files are empty.
void CheckRecord(const Option& record, const ElementOptions& options, const FileSet& files) {
  std::vector<std::string> names;
  for (size_t index = 0; index < files.count(); ++index) {
    const Outline outline(*files.Open(index), options);
    if (outline.found()) return;
    if (names.empty() && !outline.is_empty()) names = outline.names();
  }
  if (names.empty()) return;
  record.Fail("the input has no element {}{}", Quoted(options.selector), DidYouMean(options.selector, names));
}

std::string ChooseRecord(const Option& read, const ElementOptions& options, const FileSet& files) {
  for (size_t index = 0; index < files.count(); ++index) {
    const std::unique_ptr<InputFile> file = files.Open(index);
    const Outline outline(*file, options);
    if (outline.is_empty()) continue;
    const std::vector<std::string> candidates = outline.Candidates();
    if (candidates.size() == 1) return candidates[0];
    read.Fail("{} has several elements that repeat; set `record` to the one that is a row: {}", file->path(),
              Join(candidates));
  }
  return {};
}

std::unique_ptr<FileDecoder> BindXml(const Option& read, const FileSet& files, const Schema& declared,
                                     std::span<const std::string> hints) {
  const Option* record = read.Find("record");
  ElementOptions options = ElementOptionsOf(read, record != nullptr ? record->AsText() : "");
  std::vector<std::string> guesses;
  if (record == nullptr) {
    options.selector = ChooseRecord(read, options, files);
    if (!options.selector.empty()) guesses.push_back("record " + options.selector);
  } else if (declared.empty()) {  // With `columns`, the workflow provides for a day without records.
    CheckRecord(*record, options, files);
  }
  return BindElements(OpenXml, std::move(options), std::move(guesses), read, files, declared, hints);
}

}  // namespace
}  // namespace xml

const FileFormat& XmlFormat() {
  static constexpr FileFormat kFormat{
      .name = "xml",
      .extensions = "xml",
      .read_options = xml::kReadOptions,
      .bind_decoder = xml::BindXml,
      .open_decoder = [](std::string_view state) { return xml::OpenElements(xml::OpenXml, state); },
  };
  return kFormat;
}

}  // namespace sluice
