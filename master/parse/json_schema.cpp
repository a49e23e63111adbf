#include "master/parse/json_schema.h"

#include <absl/strings/str_split.h>

#include <functional>
#include <map>
#include <vector>

#include "common/connector/database/database.h"
#include "common/connector/incremental.h"
#include "common/connector/mongo/mongo.h"
#include "common/connector/registry/registry.h"
#include "common/text/json_writer.h"
#include "master/parse/datasets.h"
#include "master/parse/yaml_workflow.h"

namespace sluice {
namespace {

using Shape = OptionSpec::Shape;
using Table = std::span<const OptionSpec>;
using Words = std::vector<std::string>;
// Writes members of the schema that is open.
using Part = std::function<void()>;

// An option that the tables give different shapes may have any. Only the first table can require one.
std::vector<OptionSpec> Merged(const std::vector<Table>& tables) {
  std::vector<OptionSpec> options;
  for (const Table table : tables) {
    for (const OptionSpec& option : table) {
      const auto known = std::ranges::find(options, option.name, &OptionSpec::name);
      if (known == options.end()) {
        options.push_back(option);
        options.back().required &= table.data() == tables.front().data();
      } else if (known->shape != option.shape || known->choices != option.choices) {
        known->shape = Shape::kAny;
      }
    }
  }
  return options;
}

std::vector<OptionSpec> FileOptions(Table shared, Table FileFormat::* side) {
  std::vector<Table> tables = {shared, S3Options()};
  for (const FileFormat* format : FileFormats()) tables.push_back(format->*side);
  return Merged(tables);
}

class SchemaWriter {
 public:
  std::string Write() {
    json_.Object([&] {
      json_.Member("$schema", "http://json-schema.org/draft-07/schema#");
      json_.Member("title", "A sluice workflow");
      json_.Member("type", "object");
      Nested("patternProperties", [&] { Nested("^x-", [] {}); });
      Options(WorkflowOptions(), {{"datasets", [&] { Nested("additionalProperties", Reference("dataset")); }},
                                  {"rejects", [&] { Options(RejectOptions(), {{"write", Reference("write")}}); }}});
      Nested("definitions", [&] { Definitions(); });
    });
    return json_.Take();
  }

 private:
  void Nested(std::string_view key, const Part& members) { json_.Key(key).Object(members); }

  void Several(std::string_view key, const std::vector<Part>& parts) {
    json_.Key(key).Array(parts, [&](const Part& part) { json_.Object(part); });
  }

  // Draft 7 ignores whatever stands beside a bare reference.
  Part Reference(std::string_view name) {
    return [this, name] { Several("allOf", {[&] { json_.Member("$ref", Format("#/definitions/{}", name)); }}); };
  }

  // To sluice every scalar is text, and may be a parameter; to an editor, 007 is a number and NULL is nothing.
  void ShapeOf(const OptionSpec& option) {
    switch (option.shape) {
      case Shape::kText:
        return json_.Member("type", Words{"string", "number", "boolean", "null"});
      case Shape::kBool:
        return json_.Member("type", Words{"boolean", "string"});
      case Shape::kInteger:
        return json_.Member("type", Words{"integer", "string"});
      case Shape::kMap:
        return json_.Member("type", "object");
      case Shape::kChoice:
        return Several("anyOf", {[&] { json_.Member("enum", Words(absl::StrSplit(option.choices, '|'))); },
                                 [&] { json_.Member("pattern", R"(\$\{)"); }});
      case Shape::kList:  // One value counts as a list of one.
      case Shape::kAny:
        return;
    }
  }

  // These keywords bind only a map, and so leave room for short forms. `details` says more about some options.
  void Options(Table table, const std::map<std::string_view, Part>& details = {}) {
    Words required;
    Nested("properties", [&] {
      for (const OptionSpec& option : table) {
        if (option.required) required.emplace_back(option.name);
        Nested(option.name, [&] {
          json_.Member("description", option.help);
          ShapeOf(option);
          if (const auto found = details.find(option.name); found != details.end()) found->second();
        });
      }
    });
    json_.Member("required", required);
    json_.Member("additionalProperties", false);
  }

  void Endpoint(Table of_database, Table of_file) {
    Nested("if", [&] { json_.Member("required", Words{"connection"}); });
    Nested("then", [&] { Options(of_database, {{kIncrementalOption.name, [&] { Options(IncrementalOptions()); }}}); });
    Nested("else", [&] { Options(of_file); });
  }

  void StepList() {
    json_.Member("type", Words{"array", "null"});
    Nested("items", Reference("step"));
  }

  void OneStep() {
    json_.Member("type", "object");
    json_.Member("minProperties", 1);
    json_.Member("maxProperties", 1);
    json_.Member("additionalProperties", false);
    Nested("properties", [&] {
      for (const Step* step : Steps()) {
        Nested(step->name, [&] {
          json_.Member("description", step->help);
          if (step->name == "together") StepList();
          if (step->options.empty()) return;
          if (!step->short_form) json_.Member("type", "object");
          Options(step->options);
        });
      }
    });
  }

  void Dataset() {
    const Part writes = [&] {
      Reference("write")();
      Nested("items", Reference("write"));
    };
    json_.Member("type", "object");
    Options(DatasetOptions(), {{"read", Reference("read")}, {"steps", [&] { StepList(); }}, {"write", writes}});
  }

  void Definitions() {
    Nested("dataset", [&] { Dataset(); });
    Nested("step", [&] { OneStep(); });
    Nested("read", [&] {
      Endpoint(Merged({DatabaseReadOptions(), Mongo().read_options()}),
               FileOptions(FileReadOptions(), &FileFormat::read_options));
    });
    Nested("write", [&] {
      Endpoint(Merged({DatabaseWriteOptions(), Mongo().write_options()}),
               FileOptions(FileWriteOptions(), &FileFormat::write_options));
    });
  }

  JsonWriter json_;
};

}  // namespace

std::string WorkflowJsonSchema() { return SchemaWriter().Write(); }

}  // namespace sluice
