// Turns a `write` into the state of a file or folder target.
#include <absl/strings/match.h>

#include <algorithm>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/file/output.h"
#include "common/io/local_files.h"

namespace sluice {
namespace files {
namespace {

constexpr std::string_view kDefaultFolderFormat = "parquet";

WriteMode ChosenMode(const Option& write) {
  const Option* option = write.Find("mode");
  const auto modes = std::ranges::find(FileWriteOptions(), "mode", &OptionSpec::name)->choices;
  return option == nullptr ? WriteMode::kReplace : static_cast<WriteMode>(option->AsChoice(modes));
}

std::string CanonicalPath(const Glob& anchored, bool is_local, const Option& path) {
  std::string whole = JoinPath(anchored.base, anchored.pattern);
  if (is_local) return ResolvePath(whole);
  while (whole.ends_with('/')) whole.pop_back();
  const std::string key = "/" + anchored.pattern;
  if (absl::StrContains(key, "//") || absl::StrContains(key + "/", "/../") || absl::StrContains(key + "/", "/./")) {
    path.Fail("an S3 key cannot hold '//', '.' or '..' as a folder");
  }
  return whole;
}

void CheckWhatIsThere(const OutputState& state, const Option& path) {
  const std::string nearest = NearestExisting(state.path);
  const std::optional<FileEntry> entry = LocalStore()->Find(nearest);
  if (nearest == state.path && !state.is_folder) {
    if (entry && entry->is_folder) path.Fail("{} is a folder; end the path with '/' to write parts into it", nearest);
  } else if (!entry || !entry->is_folder) {
    path.Fail("{} is a file, so it cannot be a folder of the target", nearest);
  }
}

// No folder is made before the commit, so a run that fails leaves none behind.
std::string StagingParent(const OutputState& state, const BindContext& context) {
  if (state.s3) return state.is_folder ? state.path : ParentOf(state.path);
  // A folder in which someone may be working keeps its identity, so the parts are staged inside and moved one by one.
  const bool stays = state.is_folder && Exists(state.path) &&
                     (!CanStageBeside(state.path) || (ResolvePath(context.folder) + "/").starts_with(state.path + "/"));
  return stays ? state.path : NearestExisting(ParentOf(state.path));
}

// Returns the columns that go into the files.
Schema BindPartitions(const Option& write, const Schema& schema, OutputState& state) {
  const std::vector<std::string> names = NamesOf(schema);
  const auto is_key = [&](size_t index) { return std::ranges::count(state.key_columns, index) > 0; };
  const Option* keys = write.Find("partition_by");
  for (const Option& key : keys != nullptr ? keys->AsList() : std::span<const Option>()) {
    const std::optional<size_t> index = FindName(names, key.AsText());
    if (!index) key.Fail("there is no column {} to partition by{}", Quoted(key.text), DidYouMean(key.text, names));
    if (is_key(*index)) key.Fail("{} stands twice in 'partition_by'", Quoted(key.text));
    const Type& type = schema[*index].type;
    if (type.is_nested() || type.is(TypeKind::kOpaque) || type.is(TypeKind::kBytes)) {
      key.Fail("{} is of type {}, which cannot name a folder", Quoted(key.text), type.ToString());
    }
    state.key_columns.push_back(static_cast<uint32_t>(*index));
    state.keys.push_back(schema[*index]);
  }
  Schema stored;
  for (uint32_t index = 0; index < schema.size(); ++index) {
    if (is_key(index)) continue;
    state.stored_columns.push_back(index);
    stored.push_back(schema[index]);
  }
  if (stored.empty() && keys != nullptr)
    keys->Fail("'partition_by' takes every column, which leaves none for the files");
  return stored;
}

void CheckMode(const Option& write, const OutputState& state, const FileFormat& format, const FileEncoder& encoder) {
  if (state.mode == WriteMode::kReplacePartitions && state.keys.empty()) {
    write.Get("mode").Fail("replace_partitions needs 'partition_by'");
  }
  if (state.mode != WriteMode::kAppend || state.is_folder) return;
  if (state.s3 || format.binary || !encoder.Separator().empty() || !encoder.Footer({}).empty()) {
    write.Get("mode").Fail("rows cannot be added to one {}; end the path with '/' to append to a folder of parts",
                           state.s3 ? "S3 object" : Format("{} file", format.name));
  }
}

std::shared_ptr<const Target> MakeTarget(OutputState state, std::unique_ptr<FileEncoder> encoder) {
  const auto make = state.is_folder ? MakeFolderTarget : MakeOneFileTarget;
  return make(std::move(state), std::move(encoder));
}

OutputState BindPlace(const Option& write, const BindContext& context, FormatTable formats) {
  const Option& path = write.Get("path");
  const Glob anchored = AnchorPath(path, context);
  context.check_path(JoinPath(anchored.base, anchored.pattern));
  OutputState state{.s3 = S3SettingsFor(anchored, write, context)};
  state.path = CanonicalPath(anchored, !state.s3, path);
  const Option* keys = write.Find("partition_by");
  const bool partitioned = keys != nullptr && !keys->AsList().empty();
  state.is_folder = path.text.ends_with('/') || anchored.pattern.empty();
  if (partitioned && !state.is_folder && KindOfName(path.text, formats).format != nullptr) {
    path.Fail("'partition_by' writes a folder; end the path with '/'");
  }
  state.is_folder = state.is_folder || partitioned;
  if (!state.s3) CheckWhatIsThere(state, path);
  state.staging_parent = StagingParent(state, context);
  return state;
}

}  // namespace
}  // namespace files

std::shared_ptr<const Target> BindFileTarget(const Option& write, const Schema& schema, const BindContext& context,
                                             FormatTable formats) {
  using files::FormatNamed;
  const Option options = files::AsOptionMap(write);
  files::OutputState state = files::BindPlace(options, context, formats);

  // The name as it was typed counts, and not that of a link's end.
  const Option& path = options.Get("path");
  const files::NamedKind named = files::KindOfName(path.text.substr(0, path.text.find_last_not_of('/') + 1), formats);
  const FileFormat* format = files::ChosenFormat(options, formats);
  if (format == nullptr) format = named.format;
  if (format == nullptr && state.is_folder) format = &FormatNamed(files::kDefaultFolderFormat, formats);
  if (format == nullptr) files::FailForUnknownFormat(path, path.text + " (a folder would end in '/')", formats);
  if (format->bind_encoder == nullptr) path.Fail("{} files can be read but not written", format->name);
  options.CheckKeys({FileWriteOptions(), format->write_options, state.s3 ? S3Options() : std::span<OptionSpec>()});

  state.format = format->name;
  state.compression = named.compression;
  if (const auto chosen = format->binary ? std::nullopt : files::ChosenCompression(options)) {
    if (named.compression != Compression::kNone && named.compression != *chosen) {
      options.Get("compression").Fail("this contradicts the path's {}", CompressionSuffix(named.compression));
    }
    state.compression = *chosen;
  }
  state.extension =
      Format(".{}{}", format->extensions.substr(0, format->extensions.find('|')), CompressionSuffix(state.compression));
  state.mode = files::ChosenMode(options);

  auto encoder = format->bind_encoder(options, files::BindPartitions(options, schema, state));
  state.encoder = encoder->state();
  files::CheckMode(options, state, *format, *encoder);
  return files::MakeTarget(std::move(state), std::move(encoder));
}

std::shared_ptr<const Target> OpenFileTarget(std::string_view state, FormatTable formats) {
  auto decoded = Decode<files::OutputState>(state);
  files::CheckStateVersion(decoded.version);
  auto encoder = files::FormatNamed(decoded.format, formats).open_encoder(decoded.encoder);
  return files::MakeTarget(std::move(decoded), std::move(encoder));
}

}  // namespace sluice
