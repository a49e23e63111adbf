#include "common/connector/xml/element_decoder.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/record/record_decoder.h"
#include "common/connector/record/record_reader.h"
#include "common/connector/text_alternative.h"
#include "common/connector/xml/element_columns.h"
#include "common/text/table_options.h"

namespace sluice::xml {
namespace {

using record::Node;
using record::Shape;
using record::Slot;
using record::ValueKind;

constexpr int64_t kSampleBytes = 1 << 20;
constexpr size_t kBlockBytes = 256 << 10;

struct Hint {
  bool is_outgrown = false;  // So the next bind reads everything: a file in these formats has no parts to sample.
  std::map<std::string, TypeGuess> guesses;  // By the element's path. They stand in for a guess that ends as text.

  static auto Fields(auto& self) { return std::tie(self.is_outgrown, self.guesses); }
};

struct Elements {
  ElementOptions options;
  Shape shape;
  std::vector<std::string> paths;  // By Shape::source.
  std::vector<std::string> guesses;

  static auto Fields(auto& self) { return std::tie(self.options, self.shape, self.paths, self.guesses); }
};

struct DecoderState {
  Elements elements;
  Shape columns;
  InferenceRules rules;
  double rows = 0;

  static auto Fields(auto& self) { return std::tie(self.elements, self.columns, self.rules, self.rows); }
};

class ElementReader : public record::RecordReader {
 public:
  ElementReader(const record::RecordDecoder& decoder, const Elements& elements, std::unique_ptr<ElementStream> stream,
                const InputFile& file, const ScanRequest& request, Counters& counters)
      : RecordReader(decoder.shape(), decoder.rules(), request, file.path()),
        elements_(elements),
        shape_(elements.shape),
        stream_(std::move(stream)),
        counters_(counters),
        places_(elements.paths.size()) {
    for (const Node& column : table().root().children) Connect(column);
  }

 private:
  // The nodes that one element fills.
  struct Place {
    const Node* list = nullptr;
    const Node* object = nullptr;
    const Node* text = nullptr;
    int64_t last_parent = -1;
  };

  void Connect(const Node& node) {
    if (!node.is_used) return;
    Place& place = places_[node.shape->source];
    const Type& type = node.shape->type();
    (type.is(TypeKind::kList) ? place.list : type.is(TypeKind::kStruct) ? place.object : place.text) = &node;
    for (const Node& child : node.children) Connect(child);
  }

  std::optional<Buffer> Fill(std::vector<int64_t>& positions, std::vector<BadRecord>& bad_records) override {
    if (ended_) return std::nullopt;
    text_ = Buffer(kBlockBytes);
    text_size_ = 0;
    const RecordVisitor visit = [&](const ElementRecord& record) {
      if (record.flaw.empty()) {
        positions.push_back(next_position_);
        PlaceElement(record, 0, shape_, table().records().AddRow());
      } else {
        bad_records.push_back({.position = next_position_, .reason = record.flaw});
      }
      ++next_position_;
    };
    const int64_t stop = stream_->bytes_read() + 4 * static_cast<int64_t>(kBlockBytes);
    while (!ended_ && !table().full() && text_size_ < kBlockBytes / 2 && stream_->bytes_read() < stop) {
      ended_ = !stream_->Feed(visit);
    }
    if (ended_ && stream_->empty_rows_skipped() > 0) counters_["empty rows skipped"] += stream_->empty_rows_skipped();
    return std::move(text_);
  }

  Slot Keep(std::string_view value) {
    if (text_size_ + value.size() > text_.size()) text_.Reallocate(2 * (text_size_ + value.size()), text_size_);
    if (text_size_ + value.size() > UINT32_MAX) Throw(ErrorKind::kFailed, "a record's columns hold more than 4 GB");
    std::memcpy(text_.data() + text_size_, value.data(), value.size());
    return {ValueKind::kString, std::exchange(text_size_, text_size_ + value.size()), value.size()};
  }

  void PlaceElement(const ElementRecord& record, uint32_t index, Shape& shape, Slot* row) {
    const Element& element = record.elements[index];
    const Place& place = places_[shape.source];
    if (place.list != nullptr) {
      record::SlotRows& rows = *place.list->children[0].rows;
      const size_t earlier = row[place.list->slot].size();
      row[place.list->slot] = Slot(ValueKind::kList, rows.count() - earlier, earlier + 1);
      row = rows.AddRow();
    }
    if (place.object != nullptr) row[place.object->slot] = Slot(ValueKind::kObject, 0, 0);
    // Declared as a scalar, an element gives all the text inside it.
    const bool takes_all = place.text != nullptr && place.text->shape->declared && place.object == nullptr;
    if (takes_all || (element.has_own_text && (place.text != nullptr || !shape.has(kHasText)))) {
      const std::optional<std::string_view> value = ValueOf(record, element, elements_.options);
      const bool has_column = place.text != nullptr && (takes_all || shape.has(kHasText) || shape.fields.empty());
      if (value && has_column) row[place.text->slot] = Keep(*value);
      if (value && !has_column && (index == 0 || place.object != nullptr || !shape.fields.empty()))
        Outgrow("an element has text for the first time");
    }
    const int64_t serial = parents_++;
    for (uint32_t child = index + 1; child < element.end; child = record.elements[child].end) {
      Shape& field = shape.fields[shape.FieldNumber(record.elements[child].name->key)];
      if (!field.has(kSeen)) Outgrow(Format("{} is new", Quoted(ElementName::NameIn(field.name))));
      if (std::exchange(places_[field.source].last_parent, serial) == serial && !field.has(kRepeats)) {
        Outgrow(Format("{} repeats for the first time", Quoted(ElementName::NameIn(field.name))));
      }
      PlaceElement(record, child, field, row);
    }
  }

  std::string MakeHint(Shape learnt) override {
    Hint hint{.is_outgrown = true};
    record::ForEachShape(learnt, [&](const Shape& column) {
      if (column.declared || column.type().is_nested() || !(column.keeps_type || column.guess.is_final())) return;
      hint.guesses[elements_.paths[column.source]] = column.guess;
    });
    return Encode(hint);
  }

  const Elements& elements_;
  Shape shape_;
  std::unique_ptr<ElementStream> stream_;
  Counters& counters_;
  std::vector<Place> places_;  // By Shape::source.
  Buffer text_;
  size_t text_size_ = 0;
  int64_t next_position_ = 0;
  int64_t parents_ = 0;
  bool ended_ = false;
};

// Reads a record's text again, and moves its line from the end of its start tag to the beginning.
void ReadRaw(InputFile& file, int64_t earliest, Range bytes, RowOrigin& origin) {
  constexpr int64_t kLongestTagBytes = 64 << 10;
  const int64_t begin = std::max(earliest, bytes.begin - kLongestTagBytes);
  std::string text(bytes.end - begin, '\0');
  text.resize(file.ReadAt(begin, text.data(), text.size()));
  const size_t in_tag = bytes.begin - begin;
  const size_t start = text.rfind('<', in_tag);
  if (start == std::string::npos || !text.ends_with('>')) return;
  const std::string_view tag = std::string_view(text).substr(start, in_tag - start);
  origin.line -= std::count(tag.begin(), tag.end(), '\n');
  origin.raw = text.substr(start);
}

class ElementDecoder : public record::RecordDecoder {
 public:
  ElementDecoder(OpenStream open, DecoderState state)
      : RecordDecoder(std::move(state.columns), state.rules, state.rows),
        open_(open),
        elements_(std::move(state.elements)) {}

  std::string state() const override { return Encode(DecoderState{elements_, shape(), rules(), rows()}); }
  bool splittable() const override { return false; }

  std::vector<std::string> Guesses() const override {
    std::vector<std::string> guesses = RecordDecoder::Guesses();
    guesses.insert(guesses.begin(), elements_.guesses.begin(), elements_.guesses.end());
    return guesses;
  }

  std::optional<TextAlternative> Alternative(size_t field) const override {
    const Shape& column = shape().fields[field];
    if (column.declared || !column.type().is(TypeKind::kText)) return std::nullopt;
    return AlternativeOfText(column.guess, column.samples, rules(), [&](const TypeGuess& guess) {
      return Encode(Hint{.guesses = {{elements_.paths[column.source], guess}}});
    });
  }

  std::unique_ptr<Reader> Open(InputFile& file, const ScanRequest& request, const ReadContext& context) const override {
    return std::make_unique<ElementReader>(*this, elements_, open_(file, elements_.options), file, request,
                                           context.counters);
  }

  std::vector<RowOrigin> Locate(InputFile& file, std::span<const int64_t> positions) const override {
    std::vector<RowOrigin> origins;
    std::vector<Range> places;
    int64_t position = 0;
    const RecordVisitor visit = [&](const ElementRecord& record) {
      while (origins.size() < positions.size() && positions[origins.size()] == position) {
        origins.push_back({.line = record.line});
        places.push_back(record.bytes);
      }
      ++position;
    };
    try {
      const std::unique_ptr<ElementStream> stream = open_(file, elements_.options);
      while (origins.size() < positions.size() && stream->Feed(visit)) {
      }
    } catch (const Error&) {
      // Damage further on does not matter here.
      if (origins.size() < positions.size()) throw;
    }
    for (size_t i = 0; i < places.size(); ++i) {
      if (i > 0 && positions[i] == positions[i - 1]) {
        origins[i] = origins[i - 1];
      } else if (!places[i].empty()) {
        ReadRaw(file, i == 0 ? 0 : std::min(places[i - 1].end, places[i].begin), places[i], origins[i]);
      }
    }
    origins.resize(positions.size());
    return origins;
  }

 private:
  OpenStream open_;
  Elements elements_;
};

// Learns from the start of the input, or from all of it. Returns whether the format says what the columns are.
bool Survey(OpenStream open, const FileSet& files, bool whole, DecoderState& state) {
  Elements& elements = state.elements;
  record::SampleSize sample;
  bool has_columns = false;
  for (size_t index = 0; index < files.count() && (whole || sample.bytes() < kSampleBytes); ++index) {
    const std::unique_ptr<InputFile> file = files.Open(index);
    const std::unique_ptr<ElementStream> stream = open(*file, elements.options);
    for (const ElementName& name : stream->columns()) LearnChild(elements.shape, name);
    has_columns |= !stream->columns().empty();
    int64_t records = 0;
    const RecordVisitor visit = [&](const ElementRecord& record) {
      if (record.flaw.empty()) LearnRecord(record, elements.options, state.rules, elements.shape);
      ++records;
    };
    bool more = true;
    while (more && (whole || records == 0 || stream->bytes_read() < kSampleBytes)) more = stream->Feed(visit);
    sample.Add(*file, records, stream->bytes_read(), !more);
    if (index > 0) continue;
    for (std::string& guess : stream->Guesses()) elements.guesses.push_back(std::move(guess));
  }
  state.rows = sample.EstimateRows(files.count());
  return has_columns;
}

void SettleGuesses(const std::map<std::string, TypeGuess>& kept, DecoderState& state) {
  std::vector<TypeGuess> guesses;
  record::ForEachShape(state.elements.shape, [&](Shape& element) {
    const auto found = kept.find(state.elements.paths[element.source]);
    if (found != kept.end() && element.guess.is_final()) element.guess = found->second;
    guesses.push_back(element.guess);
  });
  state.rules.likely_decimal_mark = LikelyDecimalMark(guesses);
}

void CheckDeclared(const Shape& columns, const Schema& declared, const Option& read) {
  std::vector<std::string> names;
  for (const Shape& column : columns.fields) names.push_back(column.name);
  for (const Field& field : declared) {
    if (FindName(names, field.name)) continue;
    read.Get("columns").Fail("the table has no column {}{}", Quoted(field.name), DidYouMean(field.name, names));
  }
}

}  // namespace

ElementOptions ElementOptionsOf(const Option& read, std::string selector) {
  ElementOptions options{.selector = std::move(selector), .transcoded = read.Find("encoding") != nullptr};
  if (const Option* header = read.Find("header")) options.header = header->AsBool();
  if (const Option* nulls = read.Find("nulls")) {
    for (const Option& word : nulls->AsList()) options.nulls.push_back(word.AsText());
  }
  return options;
}

std::unique_ptr<FileDecoder> BindElements(OpenStream open, ElementOptions options, std::vector<std::string> guesses,
                                          const Option& read, const FileSet& files, const Schema& declared,
                                          std::span<const std::string> hints) {
  Hint learnt;
  for (const std::string& bytes : hints) {
    const Hint hint = Decode<Hint>(bytes);
    learnt.is_outgrown |= hint.is_outgrown;
    for (const auto& [path, guess] : hint.guesses) learnt.guesses[path] = guess;
  }
  DecoderState state{.elements = {.options = std::move(options), .guesses = std::move(guesses)},
                     .rules = RulesOf(read)};
  const bool has_columns = Survey(open, files, learnt.is_outgrown, state);
  state.elements.paths = NumberElements(state.elements.shape);
  SettleGuesses(learnt.guesses, state);
  state.columns = ColumnsOf(state.elements.shape, declared, read);
  if (has_columns) CheckDeclared(state.columns, declared, read);
  record::Declare(state.columns, declared, state.rules, read);
  return std::make_unique<ElementDecoder>(open, std::move(state));
}

std::unique_ptr<FileDecoder> OpenElements(OpenStream open, std::string_view state) {
  return std::make_unique<ElementDecoder>(open, Decode<DecoderState>(state));
}

}  // namespace sluice::xml
