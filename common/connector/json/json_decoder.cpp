#include "common/connector/json/json_decoder.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/json/record_stream.h"
#include "common/connector/record/json_text.h"
#include "common/connector/record/record_decoder.h"
#include "common/connector/record/record_reader.h"
#include "common/text/table_options.h"

namespace sluice::json {
namespace {

using record::Shape;
using record::ValueKind;

constexpr int64_t kSampleBytes = 512 << 10;
constexpr int64_t kLongSampleBytes = 8 << 20;  // While a column has shown nothing but NULL.
constexpr int64_t kLookAheadBytes = 8 << 20;
constexpr int64_t kEverything = std::numeric_limits<int64_t>::max();
constexpr size_t kMaxStructFields = 1000;
constexpr int kMaxTypeDepth = 32;

// Adds the facts of well-formed records to a shape.
class Learner {
 public:
  Learner(Shape& shape, const InferenceRules& rules, std::string path)
      : shape_(shape), rules_(rules), path_(std::move(path)) {}

  void AddRecord(std::string_view text) {
    arena_ = Arena();
    AddFields(text.data(), shape_, 0);
  }

  // Returns how many records it added before the stream ended or passed `end_offset`.
  int64_t AddRecords(RecordStream& stream, int64_t end_offset) {
    int64_t count = 0;
    for (std::vector<BadRecord> ignored; stream.offset() < end_offset && stream.Advance(); ignored.clear()) {
      const std::string_view text = stream.Next(ignored);
      if (!text.empty()) AddRecord(text);
      count += !text.empty();
    }
    return count;
  }

 private:
  // Steps over spaces and a comma or an opening bracket.
  const char* NextItem(const char* at) const {
    at = parser_.SkipSpaces(at);
    return *at == ']' || *at == '}' ? at : parser_.SkipSpaces(at + 1);
  }

  std::string_view Unescaped(std::string_view content) {
    return content.find('\\') == std::string_view::npos ? content : record::Unescape(content, arena_);
  }

  // Each of these returns the value's end.
  const char* AddFields(const char* at, Shape& shape, int depth) {
    while (*(at = NextItem(at)) != '}') {
      std::string_view key;
      at = parser_.ParseKey(at, key);
      if (shape.too_varied) {
        at = parser_.SkipValue(at);
        continue;
      }
      at = AddValue(at, shape.fields[shape.FieldNumber(Unescaped(key))], depth + 1);
      shape.too_varied = depth > 0 && shape.fields.size() > kMaxStructFields;
      if (shape.fields.size() > record::kMaxColumns) {
        Throw(ErrorKind::kFailed, "{}: the records have more different keys than the limit of {} columns", path_,
              record::kMaxColumns);
      }
    }
    if (shape.too_varied) shape.fields.clear();
    return at + 1;
  }

  const char* AddElements(const char* at, Shape& shape, int depth) {
    shape.element.resize(1);
    while (*(at = NextItem(at)) != ']') at = AddValue(at, shape.element[0], depth + 1);
    return at + 1;
  }

  const char* AddValue(const char* at, Shape& shape, int depth) {
    if (*at == '{' || *at == '[') {
      shape.too_varied |= depth > kMaxTypeDepth;
      if (!shape.AddKind(*at == '{' ? ValueKind::kObject : ValueKind::kList)) return parser_.SkipValue(at);
      return *at == '{' ? AddFields(at, shape, depth) : AddElements(at, shape, depth);
    }
    const char* const end = parser_.SkipValue(at);
    if (*at == '"') {
      if (shape.AddKind(ValueKind::kString)) shape.AddText(Unescaped({at + 1, end - 1}), rules_);
    } else if (*at == 't' || *at == 'f') {
      shape.AddKind(ValueKind::kBool);
    } else if (*at != 'n' && shape.AddKind(ValueKind::kNumber)) {
      shape.AddText({at, end}, rules_);
    }
    return end;
  }

  Shape& shape_;
  const InferenceRules& rules_;
  std::string path_;
  Parser parser_{nullptr, false};
  Arena arena_;
};

// One of the two is set.
struct Hint {
  std::optional<Shape> shape;           // The bound shape, with what a reader has learnt since.
  std::optional<std::string> narrowed;  // A column of mixed kinds, of which the workflow needs the numbers.

  static auto Fields(auto& self) { return std::tie(self.shape, self.narrowed); }
};

struct DecoderState {
  Layout layout;
  InferenceRules rules;
  Shape shape;
  double rows = 0;

  static auto Fields(auto& self) { return std::tie(self.layout, self.rules, self.shape, self.rows); }
};

class JsonReader : public record::RecordReader {
 public:
  JsonReader(const record::RecordDecoder& decoder, const Layout& layout, InputFile& file, const ScanRequest& request,
             const ReadContext& context)
      : RecordReader(decoder.shape(), decoder.rules(), request, file.path()),
        rules_(decoder.rules()),
        file_(file),
        stream_(file, layout, context.range, &table()) {}

 private:
  std::optional<Buffer> Fill(std::vector<int64_t>& positions, std::vector<BadRecord>& bad_records) override {
    records_.clear();
    if (!stream_.Advance()) return std::nullopt;
    while (!table().full()) {
      const std::string_view text = stream_.Next(bad_records);
      if (text.empty()) break;
      records_.push_back(text);
      positions.push_back(stream_.window().OffsetOf(text.data()));
      if (stream_.found_new_key()) Outgrow("a record has a key that those before it lack");
    }
    return stream_.window().buffer();
  }

  // Changes come in groups, as when a producer is upgraded, so it looks ahead.
  std::string MakeHint(Shape learnt) override {
    Learner learner(learnt, rules_, file_.path());
    for (const std::string_view text : records_) learner.AddRecord(text);
    stream_.LeaveTable();
    learner.AddRecords(stream_, stream_.offset() + kLookAheadBytes);
    return Encode(Hint{.shape = std::move(learnt)});
  }

  const InferenceRules& rules_;
  InputFile& file_;
  RecordStream stream_;
  std::vector<std::string_view> records_;
};

class JsonDecoder : public record::RecordDecoder {
 public:
  explicit JsonDecoder(DecoderState state)
      : RecordDecoder(std::move(state.shape), state.rules, state.rows), layout_(std::move(state.layout)) {}

  std::string state() const override { return Encode(DecoderState{layout_, rules(), shape(), rows()}); }
  bool splittable() const override { return true; }

  std::optional<TextAlternative> Alternative(size_t field) const override {
    const Shape& column = shape().fields[field];
    if (column.declared || !column.has(ValueKind::kNumber) || column.kinds == Bit(ValueKind::kNumber))
      return std::nullopt;
    return TextAlternative{TypeKind::kDouble, Encode(Hint{.narrowed = column.name})};
  }

  std::unique_ptr<Reader> Open(InputFile& file, const ScanRequest& request, const ReadContext& context) const override {
    return std::make_unique<JsonReader>(*this, layout_, file, request, context);
  }

  std::vector<RowOrigin> Locate(InputFile& file, std::span<const int64_t> positions) const override {
    return LocateRecords(file, layout_, positions);
  }

 private:
  Layout layout_;
};

Layout ReadLayout(const Option& read, bool expects_lines) {
  Layout layout{.expects_lines = expects_lines};
  const Option* keys = read.Find("record");
  if (keys == nullptr) return layout;
  if (keys->is_list()) {
    for (const Option& key : keys->AsList()) layout.record_keys.push_back(key.AsText());
    return layout;
  }
  layout.record_keys.emplace_back();
  for (const char c : keys->AsText()) {
    if (c == '.') {
      layout.record_keys.emplace_back();
    } else {
      layout.record_keys.back() += c;
    }
  }
  return layout;
}

bool HasUntypedColumn(const Shape& shape, const Schema& declared) {
  const std::vector<std::string> names = NamesOf(declared);
  return shape.fields.empty() || std::any_of(shape.fields.begin(), shape.fields.end(), [&](const Shape& field) {
           return field.kinds == 0 && !FindName(names, field.name);
         });
}

// Learns from the start of the input, or from all of it, and estimates its rows.
void Survey(const FileSet& files, const Schema& declared, bool whole, DecoderState& state) {
  record::SampleSize sample;
  int64_t budget = whole ? kEverything : kSampleBytes;
  for (size_t index = 0; index < files.count() && sample.bytes() < budget; ++index) {
    const std::unique_ptr<InputFile> file = files.Open(index);
    RangeTracker range({0, kEverything / 2});
    RecordStream stream(*file, state.layout, range, nullptr);
    Learner learner(state.shape, state.rules, file->path());
    int64_t records = learner.AddRecords(stream, budget - sample.bytes());
    const bool may_hold_more = stream.offset() >= budget - sample.bytes();
    if (may_hold_more && HasUntypedColumn(state.shape, declared)) {
      budget = kLongSampleBytes;
      records += learner.AddRecords(stream, budget - sample.bytes());
    }
    const bool ended = !stream.Advance();
    sample.Add(*file, records, stream.offset(), ended);
  }
  state.rows = sample.EstimateRows(files.count());
}

// Which late key is found first depends on timing, so they follow the sample's in the order of their names.
void SortLateFields(Shape& shape) {
  const auto late =
      std::partition_point(shape.fields.begin(), shape.fields.end(), [](const Shape& field) { return field.sampled; });
  std::sort(late, shape.fields.end(), [](const Shape& left, const Shape& right) { return left.name < right.name; });
  shape.field_numbers.clear();
}

// Forgets a column's values, so that the next survey learns its numbers alone.
void Narrow(Shape& column) {
  column = {.name = column.name,
            .kinds = Bit(ValueKind::kNumber),
            .keeps_type = true,
            .sampled = column.sampled,
            .result = {.type = TypeKind::kDouble}};
}

}  // namespace

std::unique_ptr<FileDecoder> BindDecoder(bool expects_lines, const Option& read, const FileSet& files,
                                         const Schema& declared, std::span<const std::string> hints) {
  DecoderState state{.layout = ReadLayout(read, expects_lines), .rules = RulesOf(read)};
  state.rules.only_dates = true;
  Survey(files, declared, false, state);
  record::Declare(state.shape, declared, state.rules, read);
  record::ForEachShape(state.shape, [](Shape& shape) { shape.sampled = true; });

  int surprises = 0;
  bool is_narrowed = false;
  for (const std::string& bytes : hints) {
    Hint hint = Decode<Hint>(bytes);
    if (hint.shape) state.shape = std::move(*hint.shape);
    if (hint.narrowed) Narrow(state.shape.fields[state.shape.FieldNumber(*hint.narrowed)]);
    surprises += hint.shape.has_value();
    is_narrowed |= hint.narrowed.has_value();
  }
  // After a second surprise, reading everything once is quicker than starting over an unknown number of times.
  if (surprises > 1 || is_narrowed) Survey(files, declared, surprises > 1, state);
  record::ForEachShape(state.shape, SortLateFields);
  return OpenDecoder(Encode(state));
}

std::unique_ptr<FileDecoder> OpenDecoder(std::string_view state) {
  return std::make_unique<JsonDecoder>(Decode<DecoderState>(state));
}

}  // namespace sluice::json
