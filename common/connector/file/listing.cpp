#include "common/connector/file/listing.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <future>

#include "common/base/strings.h"
#include "common/data/column_builder.h"
#include "common/io/decoded_file.h"
#include "common/io/local_files.h"
#include "common/text/format.h"
#include "common/text/parse.h"

namespace sluice::files {
namespace {

// A file that a path stands for.
struct Candidate {
  std::string path;
  size_t base_size = 0;  // Partition keys count only after this.
  NamedKind kind;
  const Option* written = nullptr;
};

// What Spark, Hadoop and sluice leave beside the data, such as _SUCCESS.
bool IsMarker(const Candidate& file) {
  const std::string_view name = NameOf(file.path);
  return name.starts_with('_') && name.find('.') == std::string_view::npos;
}

// A folder may hold notes beside its data, often as .txt. If nothing in it is named as data, all files count.
void KeepDataFiles(std::vector<Candidate>& files, const FileFormat* chosen, Listing& listing) {
  const auto is_data = [&](const Candidate& file) {
    if (absl::EndsWithIgnoreCase(file.path, ".txt")) return false;
    return chosen != nullptr ? file.kind.format == chosen : file.kind.format != nullptr;
  };
  const auto others = std::stable_partition(files.begin(), files.end(), is_data);
  if (others == files.begin() || others == files.end()) return;
  listing.skipped_files += files.end() - others;
  listing.skipped_example = others->path;
  files.erase(others, files.end());
}

std::vector<Candidate> Expand(const Option& path, Glob glob, const FileFormat* chosen, FormatTable formats,
                              Listing& listing) {
  const auto store = StoreFor(listing.s3);
  glob.ExtendBase(*store);
  const std::string whole = JoinPath(glob.base, glob.pattern);
  listing.description += (listing.description.empty() ? "" : ", ") + whole;
  if (glob.pattern.empty()) {
    const std::optional<FileEntry> entry = store->Find(whole);
    if (!entry) path.Fail("there is no file or folder {}", whole);
    if (!entry->is_folder) return {{whole, whole.size(), KindOfName(whole, formats), &path}};
  }
  std::vector<Candidate> files;
  for (const std::string& found : FindFiles(*store, glob)) {
    files.push_back({found, glob.base.size(), KindOfName(found, formats), &path});
  }
  if (!NameOf(glob.pattern).starts_with('_')) std::erase_if(files, IsMarker);
  if (glob.pattern.empty() || glob.pattern.ends_with('/')) KeepDataFiles(files, chosen, listing);
  if (files.empty() && glob.pattern.empty()) path.Fail("the folder {} holds no files to read", whole);
  if (files.empty()) path.Fail("no file matches {}", whole);
  return files;
}

const FileFormat& CommonFormat(const std::vector<Candidate>& files, FormatTable formats) {
  const Candidate& first = files.front();
  for (const Candidate& file : files) {
    if (file.kind.format == nullptr) FailForUnknownFormat(*file.written, file.path, formats);
    if (file.kind.format == first.kind.format) continue;
    file.written->Fail("{} and {} differ in format; read one kind with a pattern such as *.{}, or add 'format'",
                       first.path, file.path, first.kind.format->name);
  }
  return *first.kind.format;
}

std::string ChosenEncoding(const Option& read, const FileFormat& format) {
  const Option* option = read.Find("encoding");
  if (option == nullptr) return {};
  if (format.binary) option->Fail("{} files take no 'encoding'", format.name);
  const std::string name = AsciiLower(option->AsText());
  if (name == "utf-8" || name == "utf8" || name == "utf-8-sig") return {};
  if (name == "latin-1") return "latin1";
  if (!IsEncoding(name)) {
    option->Fail("unknown encoding {}; the usual ones are windows-1252, latin1, utf-16 and shift_jis", Quoted(name));
  }
  return name;
}

// For S3 each is a request, which is mostly waiting.
std::vector<FileEntry> FindEntries(const std::vector<Candidate>& candidates, const Listing& listing) {
  constexpr size_t kConcurrentRequests = 16;
  const auto store = StoreFor(listing.s3);
  const size_t stride = listing.s3 ? std::min(kConcurrentRequests, candidates.size()) : 1;
  std::vector<FileEntry> entries(candidates.size());
  const auto find_from = [&](size_t first) {
    for (size_t i = first; i < candidates.size(); i += stride) {
      std::optional<FileEntry> entry = store->Find(candidates[i].path);
      if (!entry) candidates[i].written->Fail("{} is a broken link, or was deleted just now", candidates[i].path);
      entries[i] = std::move(*entry);
    }
  };
  std::vector<std::future<void>> others;
  for (size_t first = 1; first < stride; ++first) others.push_back(std::async(std::launch::async, find_from, first));
  find_from(0);
  for (std::future<void>& other : others) other.get();
  return entries;
}

void AddKeys(const Candidate& candidate, ListedFile& file, Schema& keys) {
  for (PartitionKey& key : PartitionKeysOf(std::string_view(candidate.path).substr(candidate.base_size))) {
    const size_t index = std::ranges::find(keys, key.name, &Field::name) - keys.begin();
    if (index == keys.size()) keys.push_back({key.name, TypeKind::kText});
    file.key_values.resize(keys.size());
    file.key_values[index] = std::move(key.value);
  }
}

Column KeyTexts(const Listing& listing, size_t key) {
  ColumnBuilder texts(TypeKind::kText);
  for (const ListedFile& file : listing.files) {
    const PartitionValue& value = file.key_values[key];
    value ? texts.AppendText(*value) : texts.AppendNull();
  }
  return texts.Finish();
}

bool SpellsBack(const Column& texts, const Type& type) {
  RowErrors errors;
  const Column spelled = FormatColumn(ParseColumn(texts, type, {}, errors));
  for (size_t row = 0; row < texts.size && errors.empty(); ++row) {
    if (!texts.IsNull(row) && spelled.data<Text>()[row] != texts.data<Text>()[row]) return false;
  }
  return errors.empty();
}

// The first type that gives every folder's name back, so that `007` stays text.
Type InferKeyType(const Column& texts) {
  size_t row = 0;
  while (row < texts.size && texts.IsNull(row)) ++row;
  if (row == texts.size) return TypeKind::kText;
  std::vector<Type> types = {TypeKind::kBigint, TypeKind::kDate, TypeKind::kBool, TypeKind::kTimestamp};
  const std::string_view first = texts.data<Text>()[row].view();
  if (const size_t point = first.find('.'); point != std::string_view::npos && first.size() <= kMaxShortDecimalDigits) {
    types.push_back(Type::Decimal(kMaxShortDecimalDigits, static_cast<int>(first.size() - point - 1)));
  }
  const auto found = std::ranges::find_if(types, [&](const Type& type) { return SpellsBack(texts, type); });
  return found == types.end() ? TypeKind::kText : *found;
}

}  // namespace

Listing ListInputs(const Option& read, const BindContext& context, FormatTable formats) {
  Listing listing{.host = HostName()};
  const FileFormat* chosen = ChosenFormat(read, formats);
  std::vector<Candidate> candidates;
  for (const Option& path : read.Get("path").AsList()) {
    const Glob glob = AnchorPath(path, context);
    context.check_path(JoinPath(glob.base, glob.pattern));
    const std::optional<S3Settings> s3 = S3SettingsFor(glob, read, context);
    if (!candidates.empty() && s3.has_value() != listing.s3.has_value()) {
      path.Fail("one read cannot mix local paths and S3; read them as two datasets, and add a union");
    }
    listing.s3 = s3;
    std::ranges::move(Expand(path, glob, chosen, formats, listing), std::back_inserter(candidates));
  }
  for (const Candidate& file : candidates) context.check_path(file.path);
  if (candidates.empty()) read.Get("path").Fail("the list of paths is empty");

  const FileFormat& format = chosen != nullptr ? *chosen : CommonFormat(candidates, formats);
  read.CheckKeys({FileReadOptions(), format.read_options, listing.s3 ? S3Options() : std::span<const OptionSpec>()});
  listing.format = format.name;
  listing.encoding = ChosenEncoding(read, format);

  const std::optional<Compression> compression = ChosenCompression(read);
  for (FileEntry& entry : FindEntries(candidates, listing)) {
    const Candidate& candidate = candidates[listing.files.size()];
    listing.files.push_back({std::move(entry), compression.value_or(candidate.kind.compression)});
    AddKeys(candidate, listing.files.back(), listing.keys);
  }
  for (ListedFile& file : listing.files) file.key_values.resize(listing.keys.size());
  for (size_t key = 0; key < listing.keys.size(); ++key) listing.keys[key].type = InferKeyType(KeyTexts(listing, key));
  return listing;
}

Column KeyColumn(const Listing& listing, size_t key) {
  const Field& field = listing.keys[key];
  RowErrors errors;
  Column column = ParseColumn(KeyTexts(listing, key), field.type, {}, errors);
  if (!errors.empty()) {
    Throw(ErrorKind::kFailed, "{}: the folder for column {}: {}", listing.files[errors[0].row].entry.path, field.name,
          errors[0].reason);
  }
  return column;
}

ListedFiles::ListedFiles(const Listing& listing, const FileFormat& format)
    : listing_(listing), format_(format), store_(StoreFor(listing.s3)) {}

std::unique_ptr<InputFile> ListedFiles::Open(size_t index) const {
  const ListedFile& listed = listing_.files[index];
  if (!listing_.s3 && listing_.host != HostName()) CheckSeenFromHere(listed.entry);
  auto file = DecodeFile(store_->Open(listed.entry), listed.compression, listing_.encoding);
  return format_.binary ? MakeSeekable(std::move(file)) : std::move(file);
}

// On another machine the likelier cause is a folder that is not shared, and then another worker may do better.
void ListedFiles::CheckSeenFromHere(const FileEntry& entry) const {
  const std::optional<FileEntry> here = store_->Find(entry.path);
  if (here == entry) return;
  Throw(ErrorKind::kTransient,
        "input changed, or is not shared: {} {} {}, which {} listed; every worker needs the same file there",
        HostName(), here ? "sees another file at" : "does not see", entry.path, listing_.host);
}

}  // namespace sluice::files
