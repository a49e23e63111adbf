#include "common/connector/typed/typed_decoder.h"

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/batch_reader.h"
#include "common/connector/typed/typed_schema.h"

namespace sluice {
namespace {

// Of more files than this, only so many are opened to bind. If another then differs, the job starts over with all.
constexpr size_t kSampledFiles = 64;
constexpr std::string_view kAllFilesHint = "all files";

struct DecoderState {
  Schema schema;
  std::vector<uint8_t> declared;  // For each field.
  std::vector<std::string> format_hints;
  double rows = 0;
  bool saw_all_files = false;

  static auto Fields(auto& self) {
    return std::tie(self.schema, self.declared, self.format_hints, self.rows, self.saw_all_files);
  }
};

// Runs `action`, and starts the message of any error with `place()`.
template <typename Place, typename Action>
auto Located(Place place, Action action) {
  try {
    return action();
  } catch (const SchemaOutgrown&) {
    throw;
  } catch (const Error& error) {
    Throw(error.kind(), "{}: {}", place(), error.what());
  }
}

std::shared_ptr<const TypedFile> OpenLocated(OpenTypedFile open, InputFile& file, const DecoderState& state) {
  return Located(
      [&file] { return file.path(); },
      [&] {
        if (!file.seekable())
          Throw(ErrorKind::kFailed,
                "this format is compressed inside, and cannot be read from a compressed file; unpack it first");
        return open(file, state.format_hints);
      });
}

// For each field of a file, the field of the schema that it is. A repeated name takes the next field of that name.
std::vector<std::optional<size_t>> MatchFields(const Schema& of_file, const Schema& schema) {
  std::vector<std::optional<size_t>> matches(of_file.size());
  std::multimap<std::string, size_t> unmatched;
  for (size_t i = 0; i < schema.size(); ++i) unmatched.emplace(AsciiLower(schema[i].name), i);
  for (const bool exact : {true, false}) {
    for (size_t i = 0; i < of_file.size(); ++i) {
      auto [candidate, end] = unmatched.equal_range(AsciiLower(of_file[i].name));
      while (exact && candidate != end && schema[candidate->second].name != of_file[i].name) ++candidate;
      if (matches[i] || candidate == end) continue;
      matches[i] = candidate->second;
      unmatched.erase(candidate);
    }
  }
  return matches;
}

// Text may not be UTF-8, and a time in another unit may be out of range.
bool StoredValueCanFail(const Type& type) {
  return type.is(TypeKind::kText) || type.is(TypeKind::kJson) || type.is(TypeKind::kTimestamp) ||
         type.is(TypeKind::kTimestampTz) || type.is(TypeKind::kTimestampNs) || !type.origin().empty() ||
         std::ranges::any_of(type.fields(), StoredValueCanFail, &Field::type);
}

class SchemaBinder {
 public:
  SchemaBinder(const Option& read, const Schema& declared, DecoderState& state)
      : read_(read), declared_(declared), declared_names_(NamesOf(declared)), state_(state) {}

  void Add(const Schema& of_file, const std::string& path) {
    const std::vector<std::optional<size_t>> matches = MatchFields(of_file, state_.schema);
    const std::vector<std::optional<size_t>> declarations = MatchFields(of_file, declared_);
    for (size_t i = 0; i < of_file.size(); ++i) {
      const Field& field = of_file[i];
      if (!matches[i]) {
        state_.schema.push_back({field.name, declarations[i] ? declared_[*declarations[i]].type : field.type});
        state_.declared.push_back(declarations[i] ? 1 : 0);
        first_paths_.push_back(path);
      }
      const size_t index = matches[i].value_or(state_.schema.size() - 1);
      if (state_.declared[index] != 0) {
        CheckCast(field, state_.schema[index].type, path);
      } else {
        Unite(index, field.type, path);
      }
    }
  }

  // The first declared column that no file has.
  std::optional<std::string> Missing() const {
    const std::vector<std::optional<size_t>> matches = MatchFields(declared_, state_.schema);
    const auto missing = std::ranges::find(matches, std::optional<size_t>());
    if (missing == matches.end()) return std::nullopt;
    return declared_names_[static_cast<size_t>(missing - matches.begin())];
  }

  const Option& Declaration(const std::string& name) const {
    const Option* columns = read_.Find("columns");
    const Option* column = columns != nullptr ? columns->Find(name) : nullptr;
    return column != nullptr ? *column : read_;
  }

 private:
  void CheckCast(const Field& field, const Type& type, const std::string& path) const {
    try {
      RowErrors none;
      Conform(Column::Nulls(field.type, 1), type, none);
    } catch (const Error&) {
      Declaration(field.name)
          .Fail("the column {} is {} in {}, which cannot be cast to {}", Quoted(field.name), field.type.ToString(),
                path, type.ToString());
    }
  }

  void Unite(size_t index, const Type& type, const std::string& path) {
    Field& field = state_.schema[index];
    const std::optional<Type> united = UniteTypes(field.type, type);
    if (!united) {
      read_.Fail("the column {} is {} in {} but {} in {}; declare one type for it under `columns`", Quoted(field.name),
                 field.type.ToString(), first_paths_[index], type.ToString(), path);
    }
    field.type = *united;
  }

  const Option& read_;
  const Schema& declared_;
  std::vector<std::string> declared_names_;
  DecoderState& state_;
  std::vector<std::string> first_paths_;
};

class TypedReader : public Reader {
 public:
  TypedReader(std::shared_ptr<const TypedFile> typed, InputFile& file, const DecoderState& state,
              const ScanRequest& request, const ReadContext& context)
      : typed_(std::move(typed)), file_(file), state_(state), request_(request), context_(context) {
    const std::vector<std::optional<uint32_t>> file_fields = FindFileFields();
    std::vector<FileColumn> wanted;
    for (const ScanColumn& column : request.columns) {
      ColumnState& found = columns_.emplace_back(file_fields[column.field]);
      if (!found.file_field) continue;
      found.same_type = typed_->schema()[*found.file_field].type == state.schema[column.field].type;
      found.index = wanted.size();
      wanted.push_back({*found.file_field, found.same_type ? column.path : std::vector<uint32_t>()});
    }
    reader_ = Located([this] { return file_.path(); }, [&] { return typed_->Open(file, wanted, context.memory); });
    const std::span<const RowGroup> groups = typed_->groups();
    next_group_ = static_cast<size_t>(
        std::ranges::lower_bound(groups, context.range.range().begin, {}, &RowGroup::offset) - groups.begin());
  }

  std::optional<size_t> Next(std::vector<BadRecord>& /*bad_records*/) override {
    for (ColumnState& column : columns_) column.block.reset();
    block_position_ += static_cast<int64_t>(block_rows_);
    return Located([this] { return file_.path(); },
                   [this]() -> std::optional<size_t> {
                     block_rows_ = block_rows_ > 0 ? reader_->Next() : 0;
                     while (block_rows_ == 0) {
                       if (!StartNextGroup()) return std::nullopt;
                       block_rows_ = reader_->Next();
                     }
                     return block_rows_;
                   });
  }

  Column Load(size_t index, Rows rows, RowErrors& errors) override {
    ColumnState& column = columns_[index];
    const ScanColumn& wanted = request_.columns[index];
    const Field& field = state_.schema[wanted.field];
    if (!column.file_field || rows.empty()) return Column::Nulls(FollowPath(field.type, wanted.path), rows.size());
    if (!column.block) {
      column.errors.clear();
      column.block = Located(
          [&] {
            return Format("{}, column {}, from row {}", file_.path(), Quoted(field.name),
                          typed_->RowNumber(file_, block_position_));
          },
          [&] { return reader_->Load(column.index, column.errors); });
    }
    for (const RowError& error : column.errors) {
      const auto found = std::ranges::lower_bound(rows, error.row);
      if (found != rows.end() && *found == error.row)
        errors.push_back({static_cast<uint32_t>(found - rows.begin()), error.reason});
    }
    Column loaded = rows.size() == block_rows_ ? *column.block : column.block->Take(rows);
    if (column.same_type) return loaded;
    return FollowPath(Conform(loaded, field.type, errors), wanted.path);
  }

  Column Positions(Rows rows) override {
    Column positions = Column::Allocate(TypeKind::kBigint, rows.size());
    for (size_t i = 0; i < rows.size(); ++i) positions.data<int64_t>()[i] = block_position_ + rows[i];
    return positions;
  }

 private:
  struct ColumnState {
    std::optional<uint32_t> file_field;  // Nothing if this file lacks it.
    bool same_type = false;
    size_t index = 0;  // For the group reader.
    std::optional<Column> block;
    RowErrors errors;
  };

  // For each field of the schema. Throws if the schema was bound without this file and does not suit it.
  std::vector<std::optional<uint32_t>> FindFileFields() const {
    const Schema& of_file = typed_->schema();
    const std::vector<std::optional<size_t>> matches = MatchFields(of_file, state_.schema);
    std::vector<std::optional<uint32_t>> file_fields(state_.schema.size());
    for (uint32_t i = 0; i < of_file.size(); ++i) {
      if (!matches[i] || (!state_.saw_all_files && !Suits(*matches[i], of_file[i].type))) {
        throw SchemaOutgrown(
            Format("{} differs from the other files in the column {}", file_.path(), Quoted(of_file[i].name)),
            std::string(kAllFilesHint));
      }
      file_fields[*matches[i]] = i;
    }
    return file_fields;
  }

  bool Suits(size_t field, const Type& type) const {
    const std::optional<Type> united = UniteTypes(state_.schema[field].type, type);
    return state_.declared[field] != 0 || (united && SameWithOrigins(*united, state_.schema[field].type));
  }

  bool StartNextGroup() {
    for (const std::span<const RowGroup> groups = typed_->groups(); next_group_ < groups.size();) {
      const size_t group = next_group_++;
      if (context_.range.Claim(groups[group].offset + 1) <= groups[group].offset) return false;
      const auto bounds_of = [this, group](ColumnId id) { return Bounds(group, id); };
      if (std::ranges::all_of(request_.filters, [&](const ExprPtr& filter) { return MayMatch(*filter, bounds_of); })) {
        reader_->Start(group);
        block_position_ = groups[group].first_position;
        return true;
      }
      ++context_.counters["row groups skipped by their statistics"];
    }
    context_.range.Claim(std::numeric_limits<int64_t>::max());
    return false;
  }

  ColumnBounds Bounds(size_t group, ColumnId id) const {
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (request_.columns[i].column.id != id) continue;
      if (!columns_[i].file_field) return {.has_values = false};
      if (columns_[i].same_type && request_.columns[i].path.empty())
        return typed_->Bounds(group, *columns_[i].file_field);
    }
    return {};
  }

  std::shared_ptr<const TypedFile> typed_;
  InputFile& file_;
  const DecoderState& state_;
  const ScanRequest& request_;
  ReadContext context_;
  std::vector<ColumnState> columns_;
  std::unique_ptr<GroupReader> reader_;
  size_t next_group_ = 0;
  int64_t block_position_ = 0;
  size_t block_rows_ = 0;
};

class TypedDecoder : public FileDecoder {
 public:
  TypedDecoder(OpenTypedFile open, DecoderState state) : open_(open), state_(std::move(state)) {}

  std::string state() const override { return Encode(state_); }
  const Schema& schema() const override { return state_.schema; }
  bool CanFail(size_t field) const override {
    return state_.declared[field] != 0 || StoredValueCanFail(state_.schema[field].type);
  }
  double rows() const override { return state_.rows; }
  bool splittable() const override { return true; }

  std::unique_ptr<Reader> Open(InputFile& file, const ScanRequest& request, const ReadContext& context) const override {
    return std::make_unique<TypedReader>(OpenFile(file), file, state_, request, context);
  }

  std::vector<RowOrigin> Locate(InputFile& file, std::span<const int64_t> positions) const override {
    const std::shared_ptr<const TypedFile> typed = OpenFile(file);
    std::vector<RowOrigin> origins;
    for (const int64_t position : positions) origins.push_back({.line = typed->RowNumber(file, position)});
    return origins;
  }

 private:
  // A large file is read as many ranges, one after another, and has a large footer.
  std::shared_ptr<const TypedFile> OpenFile(InputFile& file) const {
    std::unique_lock lock(mutex_);
    if (last_file_ && last_path_ == file.path()) return last_file_;
    lock.unlock();
    std::shared_ptr<const TypedFile> opened = OpenLocated(open_, file, state_);
    lock.lock();
    last_path_ = file.path();
    return last_file_ = opened;
  }

  OpenTypedFile open_;
  DecoderState state_;
  mutable std::mutex mutex_;
  mutable std::string last_path_;
  mutable std::shared_ptr<const TypedFile> last_file_;
};

DecoderState BindFiles(OpenTypedFile open, const Option& read, const FileSet& files, const Schema& declared,
                       std::vector<std::string> format_hints, bool all_files) {
  const size_t count = all_files ? files.count() : std::min(files.count(), kSampledFiles);
  DecoderState state{.format_hints = std::move(format_hints), .saw_all_files = count == files.count()};
  SchemaBinder binder(read, declared, state);
  for (size_t i = 0; i < count; ++i) {
    const std::unique_ptr<InputFile> file = files.Open(i * (files.count() - 1) / std::max<size_t>(count - 1, 1));
    const std::shared_ptr<const TypedFile> typed = OpenLocated(open, *file, state);
    binder.Add(typed->schema(), file->path());
    state.rows += Located([&file] { return file->path(); }, [&] { return typed->EstimateRows(*file); });
  }
  state.rows *= static_cast<double>(files.count()) / static_cast<double>(count);
  const std::optional<std::string> missing = binder.Missing();
  if (!missing) return state;
  if (!state.saw_all_files) return BindFiles(open, read, files, declared, state.format_hints, true);
  binder.Declaration(*missing).Fail("there is no column {}{}", Quoted(*missing),
                                    DidYouMean(*missing, NamesOf(state.schema)));
}

}  // namespace

std::unique_ptr<FileDecoder> BindTypedFiles(OpenTypedFile open, const Option& read, const FileSet& files,
                                            const Schema& declared, std::span<const std::string> hints) {
  std::vector<std::string> format_hints;
  for (const std::string& hint : hints) {
    if (hint.starts_with(kFormatHintPrefix)) format_hints.push_back(hint.substr(kFormatHintPrefix.size()));
  }
  const bool all_files = std::ranges::count(hints, kAllFilesHint) > 0;
  return std::make_unique<TypedDecoder>(open,
                                        BindFiles(open, read, files, declared, std::move(format_hints), all_files));
}

std::unique_ptr<FileDecoder> OpenTypedFiles(OpenTypedFile open, std::string_view state) {
  return std::make_unique<TypedDecoder>(open, Decode<DecoderState>(state));
}

bool IsDeclared(std::string_view state, size_t field) { return Decode<DecoderState>(state).declared.at(field) != 0; }

}  // namespace sluice
