#include "master/sql/file_options.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice::sql {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

// Each with the format that it reads; without one, the extension tells.
constexpr Spelling kReadFunctions[] = {{"", ""},
                                       {"read_csv", "csv"},
                                       {"read_csv_auto", "csv"},
                                       {"read_parquet", "parquet"},
                                       {"parquet_scan", "parquet"},
                                       {"read_json", "json"},
                                       {"read_json_auto", "json"},
                                       {"read_ndjson", "jsonl"},
                                       {"read_ndjson_auto", "jsonl"},
                                       {"read_arrow", "arrow"},
                                       {"read_xml", "xml"},
                                       {"read_html", "html"}};

// Options that are not listed keep their names, so that all those of YAML work too.
constexpr Spelling kOptionNames[] = {
    {"delim", "delimiter"},           {"sep", "delimiter"},          {"nullstr", "nulls"}, {"null", "nulls"},
    {"decimal_separator", "decimal"}, {"dateformat", "date_format"}, {"types", "columns"}, {"dtypes", "columns"},
    {"column_types", "columns"},      {"codec", "compression"}};

constexpr Spelling kFormatNames[] = {
    {"newline_delimited", "jsonl"}, {"nd", "jsonl"}, {"ndjson", "jsonl"}, {"array", "json"}};
constexpr Spelling kCompressionNames[] = {{"uncompressed", "none"}, {"lz4_raw", "lz4"}};
constexpr Spelling kWriteModes[] = {
    {"overwrite", "replace"}, {"overwrite_or_ignore", "replace_partitions"}, {"append", "append"}};

// These change no row.
constexpr std::string_view kTuningOptions[] = {"sample_size",    "parallel",          "buffer_size", "union_by_name",
                                               "row_group_size", "compression_level", "use_tmp_file"};
// These are always on.
constexpr std::string_view kStandingOptions[] = {"auto_detect", "hive_partitioning"};

std::string Respelled(std::span<const Spelling> spellings, std::string_view word) {
  std::string lower = AsciiLower(word);
  const auto found = std::ranges::find(spellings, lower, &Spelling::first);
  return found == spellings.end() ? lower : std::string(found->second);
}

Option OptionOf(const Syntax& value, Variables& variables) {
  if (value.kind == Syntax::Kind::kName) return TextOption(Join(value.path, "."), value.location);
  Option option = MapOption(value.location);
  if (value.kind == Syntax::Kind::kCall && value.name == "named_struct") {
    for (size_t place = 0; place + 1 < value.arguments.size(); place += 2) {
      AddOption(option, value.arguments[place]->literal.text, OptionOf(*value.arguments[place + 1], variables));
    }
    return option;
  }
  if (value.kind == Syntax::Kind::kCall && (value.name == "list_value" || value.name == "row")) {
    option.kind = Option::Kind::kList;
    for (const SyntaxPtr& item : value.arguments) option.items.push_back(OptionOf(*item, variables));
    return option;
  }
  const Value text = variables.Constant(value, TypeKind::kText);
  if (text.is_null) throw Mistake(value.location, "this cannot be NULL");
  return TextOption(text.text, value.location);
}

Option Translated(Option path, std::span<const NamedValue> options, Variables& variables) {
  Option map = MapOption(path.location);
  AddOption(map, "path", std::move(path));
  for (const auto& [name, syntax] : options) {
    const std::string key = Respelled(kOptionNames, name.text);
    Option value = syntax ? OptionOf(*syntax, variables) : TextOption("true", name.location);
    if (key == "header" && (value.text == "0" || value.text == "1")) value.text = value.text == "1" ? "true" : "false";
    if (key == "format") value.text = Respelled(kFormatNames, value.AsText());
    if (key == "compression") value.text = Respelled(kCompressionNames, value.AsText());
    if (key == "ignore_errors") Refuse(name.location, key, "sluice run --rejects FILE sets bad rows aside");
    if (std::ranges::count(kStandingOptions, key) > 0) {
      if (!value.AsBool()) Refuse(name.location, Format("{} = false", key));
      continue;
    }
    const bool is_default = (key == "format" || key == "compression") && value.text == "auto";
    if (is_default || std::ranges::count(kTuningOptions, key) > 0) continue;
    if (map.Find(key) != nullptr) throw Mistake(name.location, Format("{} is given twice", Quoted(name.text)));
    AddOption(map, key, std::move(value)).key_location = name.location;
  }
  return map;
}

// Removes an option that is true or false, and returns it.
bool TakeFlag(Option& map, std::string_view key) {
  const Option* flag = map.Find(key);
  const bool value = flag != nullptr && flag->AsBool();
  std::erase_if(map.items, [&](const Option& item) { return item.key == key; });
  return value;
}

// In lower case, and before any .gz or .zst.
std::string ExtensionOf(const Option& path) {
  std::string name = path.AsList().empty() ? "" : AsciiLower(path.AsList()[0].text);
  if (name.ends_with(".gz") || name.ends_with(".zst")) name.resize(name.rfind('.'));
  const size_t dot = name.find_last_of("./");
  return dot == std::string::npos || name[dot] == '/' ? "" : name.substr(dot + 1);
}

void SetText(Option& map, const std::string& key, std::string text) {
  const auto found = std::ranges::find(map.items, key, &Option::key);
  (found != map.items.end() ? *found : AddOption(map, key, TextOption("", map.location))).text = std::move(text);
}

}  // namespace

Option& AddOption(Option& map, const std::string& key, Option value) {
  value.key = key;
  value.key_location = value.location;
  return map.items.emplace_back(std::move(value));
}

Option TextOption(std::string text, Location location) { return {.text = std::move(text), .location = location}; }

Option MapOption(Location location) { return {.kind = Option::Kind::kMap, .location = location}; }

Option FileReadOption(const TableSyntax& function, Variables& variables) {
  const std::string& name = function.path[0];
  const Spelling* known = std::ranges::find(kReadFunctions, name, &Spelling::first);
  if (known == std::end(kReadFunctions)) {
    Refuse(function.location, Format("the table function {}", Quoted(name)),
           "there are read_csv, read_parquet, read_json, range, generate_series and unnest");
  }
  if (function.arguments.size() != 1) {
    throw Mistake(function.location, Format("{} takes a path or a list of paths, and then name = value", name));
  }
  Option read = Translated(OptionOf(*function.arguments[0], variables), function.options, variables);
  const std::string extension = ExtensionOf(read.Get("path"));
  const bool is_variant = (known->second == "json" && (extension == "jsonl" || extension == "ndjson")) ||
                          (known->second == "csv" && extension == "tsv");
  if (!name.empty() && !is_variant && read.Find("format") == nullptr) {
    SetText(read, "format", std::string(known->second));
  }
  return read;
}

Option FileWriteOption(const Syntax& path, std::span<const NamedValue> options, Variables& variables) {
  Option write = Translated(OptionOf(path, variables), options, variables);
  std::string place = write.Get("path").AsText();
  if (place == "/dev/stdout" || EqualsIgnoreCase(place, "stdout")) {
    Refuse(path.location, "COPY to the terminal", "use sluice query");
  }
  const std::string extension = ExtensionOf(write.Get("path"));
  const Option* given = write.Find("format");
  const std::string format = given != nullptr ? given->text : extension;
  // As in DuckDB, JSON is an object a line unless ARRAY is given, and the default is CSV.
  if (const bool array = TakeFlag(write, "array"); format == "json") SetText(write, "format", array ? "json" : "jsonl");
  if (format.empty()) SetText(write, "format", "csv");
  const bool is_folder = TakeFlag(write, "per_thread_output") || write.Find("partition_by") != nullptr;
  if (is_folder && !place.ends_with('/')) {
    SetText(write, "path", place + "/");
    if (write.Find("format") == nullptr) SetText(write, "format", format);
  }
  for (const auto& [flag, mode] : kWriteModes) {
    if (!TakeFlag(write, flag)) continue;
    if (mode != "replace_partitions" || write.Find("partition_by") != nullptr)
      SetText(write, "mode", std::string(mode));
  }
  return write;
}

Option TableOption(std::span<const std::string> path, Location location) {
  Option table = MapOption(location);
  AddOption(table, "connection", TextOption(path[0], location));
  AddOption(table, "table", TextOption(Join(path.subspan(1), "."), location));
  return table;
}

}  // namespace sluice::sql
