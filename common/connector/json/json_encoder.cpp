#include "common/connector/json/json_encoder.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "common/base/codec.h"
#include "common/connector/json/byte_runs.h"
#include "common/connector/record/json_text.h"
#include "common/text/format.h"
#include "common/text/format_scalar.h"

namespace sluice::json {
namespace {

constexpr size_t kRunRows = 64;
constexpr size_t kFlushBytes = 128 << 10;
constexpr size_t kCopyBytes = 32;
constexpr size_t kMaxEscapeBytes = 6;
constexpr std::string_view kListSeparator = ",\n";

// May read and write up to kCopyBytes past the ends.
char* CopyPadded(std::string_view text, char* out) {
  std::memcpy(out, text.data(), kCopyBytes);
  if (text.size() > kCopyBytes) std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

bool NeedsEscapes(std::string_view text) {
  for (size_t done = 0;; done += kVectorBytes) {
    const uint32_t special = SpecialBytes(text.data() + done);
    if (text.size() - done <= kVectorBytes) return (special & ((1U << (text.size() - done)) - 1)) != 0;
    if (special != 0) return true;
  }
}

// A key with its punctuation, and then a column's value. The fields of a struct are steps of their own.
struct Step {
  enum class Form : uint8_t { kNumber, kFloating, kMoment, kText, kStruct, kOther, kEnd };

  std::string_view lead;
  Form form = Form::kEnd;
  size_t inner_steps = 0;  // Of a struct, with its end.

  const Column* column = nullptr;
  const uint8_t* valid = nullptr;
  // The values of the current run, unless they are text.
  std::vector<std::string_view> cells;
  std::string cell_bytes;
};

using Form = Step::Form;

Form FormOf(const Type& type) {
  if (type.is(TypeKind::kText)) return Form::kText;
  if (type.is(TypeKind::kStruct)) return Form::kStruct;
  if (type.is(TypeKind::kNull) || !IsScalar(type)) return Form::kOther;
  if (type.is_floating()) return Form::kFloating;
  return type.is_numeric() || type.is(TypeKind::kBool) ? Form::kNumber : Form::kMoment;
}

// Spells a run of rows a column at a time, which is fast, and then joins the pieces a row at a time.
class JsonFragment : public FragmentWriter {
 public:
  JsonFragment(const Schema& schema, bool as_list, ByteSink& sink) : as_list_(as_list), sink_(sink) {
    AddSteps(schema);
  }

  void Write(const Batch& batch, RowErrors& /*errors*/) override {
    AttachColumns(batch.columns, steps_.data());
    for (size_t first = 0; first < batch.rows; first += kRunRows) {
      const size_t count = std::min(kRunRows, batch.rows - first);
      size_t room = count * kListSeparator.size();
      for (Step& step : steps_) room += count * step.lead.size() + Spell(step, first, count);
      if (used_ + room > buffer_.size()) Flush();
      if (room > buffer_.size()) buffer_ = Buffer(room + kFlushBytes);
      char* out = buffer_.data() + used_;
      for (size_t i = 0; i < count; ++i) out = WriteRow(first, i, out);
      used_ = out - buffer_.data();
    }
  }

  std::string Finish() override {
    Flush();
    return {};
  }

 private:
  void AddStep(const std::string& lead, Form form) {
    char* const copy = leads_.Allocate(lead.size());
    steps_.push_back({.lead = {copy, lead.copy(copy, lead.size())}, .form = form});
  }

  void AddSteps(std::span<const Field> fields) {
    for (const Field& field : fields) {
      std::string lead = &field == fields.data() ? "{" : ",";
      AppendJsonString(field.name, lead);
      AddStep(lead + ':', FormOf(field.type));
      if (!field.type.is(TypeKind::kStruct)) continue;
      const size_t inner = steps_.size();
      AddSteps(field.type.fields());
      steps_[inner - 1].inner_steps = steps_.size() - inner;
    }
    AddStep(fields.empty() ? "{}" : "}", Form::kEnd);
  }

  static void AttachColumns(const std::vector<Column>& columns, Step* step) {
    for (const Column& column : columns) {
      step->column = &column;
      step->valid = column.valid();
      if (step->form == Form::kStruct) AttachColumns(column.children, step + 1);
      step += 1 + step->inner_steps;
    }
  }

  // Returns the most bytes that the values can take.
  static size_t Spell(Step& step, size_t first, size_t count) {
    size_t room = count * std::string_view("null").size();
    if (step.form == Form::kEnd || step.form == Form::kStruct) return room;
    if (step.form == Form::kText) {
      for (const Text& text : std::span(step.column->data<Text>() + first, count))
        room += kMaxEscapeBytes * text.size();
      return room;
    }
    step.cells.resize(count);
    if (step.form == Form::kOther) return room + SpellOthers(step, first);
    step.cell_bytes.resize((kRunRows + 1) * kMaxScalarBytes);
    WriteScalars(*step.column, first, step.cells, step.cell_bytes.data());
    return room + count * kMaxScalarBytes;
  }

  static size_t SpellOthers(Step& step, size_t first) {
    std::string& bytes = step.cell_bytes;
    size_t starts[kRunRows + 1] = {};
    bytes.clear();
    for (size_t i = 0; i < step.cells.size(); ++i) {
      AppendJson(*step.column, first + i, bytes);
      starts[i + 1] = bytes.size();
    }
    // A json value may have line ends between its tokens, and nowhere else.
    std::replace_if(bytes.begin(), bytes.end(), record::IsJsonSpace, ' ');
    bytes.append(kCopyBytes, ' ');
    for (size_t i = 0; i < step.cells.size(); ++i) step.cells[i] = {&bytes[starts[i]], starts[i + 1] - starts[i]};
    return bytes.size();
  }

  static char* WriteQuoted(std::string_view text, char* out) {
    *out = '"';
    out = CopyPadded(text, out + 1);
    *out = '"';
    return out + 1;
  }

  char* WriteValue(const Step& step, size_t row, size_t cell, char* out) {
    if (step.form == Form::kText) {
      const std::string_view text = step.column->data<Text>()[row].view();
      if (!NeedsEscapes(text)) return WriteQuoted(text, out);
      escaped_.clear();
      AppendJsonString(text, escaped_);
      return out + escaped_.copy(out, escaped_.size());
    }
    const std::string_view text = step.cells[cell];
    // As in AppendJson, "nan" and "inf" are strings.
    const bool is_string = step.form == Form::kMoment || (step.form == Form::kFloating && text.back() > '9');
    return is_string ? WriteQuoted(text, out) : CopyPadded(text, out);
  }

  char* WriteRow(size_t first, size_t cell, char* out) {
    if (as_list_ && std::exchange(has_rows_, true)) out += kListSeparator.copy(out, kListSeparator.size());
    const Step* const end = steps_.data() + steps_.size();
    for (const Step* step = steps_.data(); step != end; ++step) {
      out = CopyPadded(step->lead, out);
      if (step->valid != nullptr && step->valid[first + cell] == 0) {
        out += std::string_view("null").copy(out, 4);
        step += step->inner_steps;
      } else if (step->form != Form::kEnd && step->form != Form::kStruct) {
        out = WriteValue(*step, first + cell, cell, out);
      }
    }
    *out = '\n';
    return as_list_ ? out : out + 1;
  }

  void Flush() {
    if (used_ > 0) sink_.Write({buffer_.data(), std::exchange(used_, 0)});
  }

  bool as_list_;
  ByteSink& sink_;
  Arena leads_;
  std::vector<Step> steps_;
  Buffer buffer_;
  size_t used_ = 0;
  bool has_rows_ = false;
  std::string escaped_;
};

class JsonEncoder : public FileEncoder {
 public:
  JsonEncoder(Schema schema, bool as_list) : schema_(std::move(schema)), as_list_(as_list) {}

  std::string state() const override { return Encode(std::pair(schema_, as_list_)); }
  std::string Header() const override { return as_list_ ? "[\n" : ""; }
  std::string Separator() const override { return std::string(as_list_ ? kListSeparator : ""); }
  std::string Footer(std::span<const PlacedFragment> /*fragments*/) const override { return as_list_ ? "\n]\n" : ""; }

  std::unique_ptr<FragmentWriter> Open(ByteSink& sink, MemoryBudget& /*memory*/) const override {
    return std::make_unique<JsonFragment>(schema_, as_list_, sink);
  }

 private:
  Schema schema_;
  bool as_list_;
};

}  // namespace

std::unique_ptr<FileEncoder> BindEncoder(const Schema& schema, bool as_list) {
  return std::make_unique<JsonEncoder>(schema, as_list);
}

std::unique_ptr<FileEncoder> OpenEncoder(std::string_view state) {
  const auto [schema, as_list] = Decode<std::pair<Schema, bool>>(state);
  return BindEncoder(schema, as_list);
}

}  // namespace sluice::json
