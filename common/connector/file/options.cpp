#include "common/connector/file/options.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/strings.h"

namespace sluice {
namespace {

using Shape = OptionSpec::Shape;

constexpr OptionSpec kReadOptions[] = {
    {"path", Shape::kAny, "A file, a folder, a glob or an s3:// URL; or a list of them.", "", true},
    {"format", Shape::kText, "The format, where the extension does not tell it."},
    {"columns", Shape::kMap, "Types of columns, by name. The others are inferred."},
    {"compression", Shape::kChoice, "The compression, where the extension does not tell it.", kCompressionNames},
    {"encoding", Shape::kText, "The encoding of a text format, as iconv names it. The default is UTF-8."},
    {"filename", Shape::kBool, "Whether to add the column filename, with the path of each row's file."},
};

constexpr OptionSpec kWriteOptions[] = {
    {"path", Shape::kText, "One file, or with a final slash a folder of parts; local or an s3:// URL.", "", true},
    {"format", Shape::kText, "The format, where the extension does not tell it. For a folder the default is parquet."},
    {"mode", Shape::kChoice, "What becomes of the rows that are there.", "replace|append|replace_partitions"},
    {"partition_by", Shape::kList, "Columns whose values become key=value folders."},
    {"compression", Shape::kText, "none, gzip or zstd for a text format; a binary format's own codec."},
};

constexpr OptionSpec kS3Options[] = {
    {"endpoint", Shape::kText, "The URL of an S3 server other than AWS. The default is AWS_ENDPOINT_URL."},
    {"region", Shape::kText, "The bucket's region. The default is AWS_REGION, or else us-east-1."},
    {"access_key", Shape::kText, "The default is AWS_ACCESS_KEY_ID. Without a key, requests are anonymous."},
    {"secret_key", Shape::kText, "The default is AWS_SECRET_ACCESS_KEY."},
    {"session_token", Shape::kText, "The default is AWS_SESSION_TOKEN."},
    {"machine_credentials", Shape::kBool, "Whether each machine uses its own AWS profile or role in place of a key."},
};

}  // namespace

std::span<const OptionSpec> FileReadOptions() { return kReadOptions; }
std::span<const OptionSpec> FileWriteOptions() { return kWriteOptions; }
std::span<const OptionSpec> S3Options() { return kS3Options; }

namespace files {
namespace {

std::string Setting(const Option& options, std::string_view name, const BindContext& context,
                    std::initializer_list<const char*> variables) {
  if (const Option* option = options.Find(name)) return option->AsText();
  for (const char* variable : variables) {
    const auto found = context.environment.find(variable);
    if (found != context.environment.end() && !found->second.empty()) return found->second;
  }
  return {};
}

const FileFormat* FormatWithExtension(std::string_view extension, FormatTable formats) {
  for (const FileFormat* format : formats) {
    for (const std::string_view known : absl::StrSplit(format->extensions, '|')) {
      if (EqualsIgnoreCase(known, extension)) return format;
    }
  }
  return nullptr;
}

std::vector<std::string> NamesOfFormats(FormatTable formats) {
  std::vector<std::string> names;
  for (const FileFormat* format : formats) names.emplace_back(format->name);
  return names;
}

}  // namespace

void CheckStateVersion(uint8_t version) {
  if (version != kStateVersion) Throw(ErrorKind::kFailed, "this job was planned by another version of sluice");
}

Option AsOptionMap(const Option& option) {
  if (option.is_map()) return option;
  Option map{.kind = Option::Kind::kMap, .items = {option}, .location = option.location, .key = option.key};
  map.items[0].key = "path";
  map.items[0].key_location = option.location;
  return map;
}

Glob AnchorPath(const Option& path, const BindContext& context) {
  const std::string& text = path.AsText();
  if (text.empty()) path.Fail("the path is empty");
  if (text.find('\0') != std::string::npos) path.Fail("a path cannot hold a NUL character");
  if (absl::StartsWithIgnoreCase(text, kS3Scheme)) {
    const std::string rest = text.substr(kS3Scheme.size());
    const std::string bucket = rest.substr(0, rest.find('/'));
    // The text is not shown, since what stands in the bucket's place may be a key.
    if (bucket.empty() || bucket.find_first_of("@:*?[") != std::string::npos) {
      path.Fail("an S3 URL is s3://bucket/key; keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    }
    return {std::string(kS3Scheme) + bucket, rest.substr(std::min(rest.size(), bucket.size() + 1))};
  }
  const size_t slash = text.find('/');
  if (slash != std::string::npos && slash > 0 && text.compare(slash - 1, 3, "://") == 0) {
    path.Fail(
        "{}// is not supported; a path is local or starts with s3://, and a database is named under "
        "'connections' or by ATTACH",
        text.substr(0, slash));
  }
  return text.starts_with('/') ? Glob{"/", text.substr(1)} : Glob{context.folder, text};
}

std::optional<S3Settings> S3SettingsFor(const Glob& path, const Option& options, const BindContext& context) {
  if (!path.base.starts_with(kS3Scheme)) return std::nullopt;
  S3Settings settings{.endpoint = Setting(options, "endpoint", context, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
                      .region = Setting(options, "region", context, {"AWS_REGION", "AWS_DEFAULT_REGION"})};
  if (const Option* machine = options.Find("machine_credentials")) settings.machine_credentials = machine->AsBool();
  if (settings.machine_credentials) return settings;
  // The three belong together, so none is taken from the environment once the options give a key.
  const BindContext no_environment;
  const BindContext& keys = options.Find("access_key") != nullptr ? no_environment : context;
  settings.access_key = Setting(options, "access_key", keys, {"AWS_ACCESS_KEY_ID"});
  settings.secret_key = Setting(options, "secret_key", keys, {"AWS_SECRET_ACCESS_KEY"});
  settings.session_token = Setting(options, "session_token", keys, {"AWS_SESSION_TOKEN"});
  if (settings.access_key.empty() != settings.secret_key.empty()) {
    options.Fail("S3 needs both an access key and a secret key, or neither");
  }
  return settings;
}

std::shared_ptr<const FileStore> StoreFor(const std::optional<S3Settings>& s3) {
  return s3 ? S3Store(*s3) : LocalStore();
}

NamedKind KindOfName(std::string_view path, FormatTable formats) {
  std::string_view name = NameOf(path);
  const Compression compression = TakeCompressionSuffix(name);
  const size_t dot = name.rfind('.');
  return {dot == std::string_view::npos ? nullptr : FormatWithExtension(name.substr(dot + 1), formats), compression};
}

const FileFormat* ChosenFormat(const Option& options, FormatTable formats) {
  const Option* option = options.Find("format");
  if (option == nullptr) return nullptr;
  if (const FileFormat* format = FormatWithExtension(option->AsText(), formats)) return format;
  return formats[option->AsChoice(Join(NamesOfFormats(formats), "|"))];
}

const FileFormat& FormatNamed(std::string_view name, FormatTable formats) {
  const auto found = std::ranges::find(formats, name, &FileFormat::name);
  if (found == formats.end()) Throw(ErrorKind::kFailed, "this version of sluice has no format {}", Quoted(name));
  return **found;
}

void FailForUnknownFormat(const Option& path, std::string_view file, FormatTable formats) {
  path.Fail("the name of {} does not tell its format; add 'format', one of: {}", file, Join(NamesOfFormats(formats)));
}

std::optional<Compression> ChosenCompression(const Option& options) {
  const Option* option = options.Find("compression");
  if (option == nullptr) return std::nullopt;
  const std::string suffix = "." + option->AsText();
  std::string_view name = suffix;
  if (const Compression named = TakeCompressionSuffix(name); name.empty()) return named;
  return static_cast<Compression>(option->AsChoice(kCompressionNames));
}

}  // namespace files
}  // namespace sluice
