#include "master/parse/script_outline.h"

#include <algorithm>

#include "common/activity/step.h"
#include "common/base/strings.h"
#include "common/connector/connection.h"
#include "common/expr/function.h"
#include "master/parse/document.h"
#include "master/sql/file_options.h"

namespace sluice {
namespace {

using sql::AddOption;
using sql::Statement;
using sql::TextOption;

// Texts and variables joined by ||, as a YAML value would spell them.
std::optional<std::string> TemplateOf(const Syntax& value) {
  if (value.kind == Syntax::Kind::kLiteral && value.literal.type.is(TypeKind::kText)) return value.literal.text;
  if (value.kind == Syntax::Kind::kParameter) return "${" + value.name + "}";
  if (value.name == "getvariable" && value.arguments.size() == 1) return "${" + value.arguments[0]->literal.text + "}";
  if (value.name != "||") return std::nullopt;
  std::string whole;
  for (const SyntaxPtr& operand : value.arguments) {
    const std::optional<std::string> part = TemplateOf(*operand);
    if (!part) return std::nullopt;
    whole += *part;
  }
  return whole;
}

std::string UrlOf(const Statement& attach) {
  std::optional<std::string> url = TemplateOf(*attach.value);
  if (!url) throw Mistake(attach.value->location, "ATTACH takes a URL in single quotes, or a parameter");
  for (const auto& [name, value] : attach.options) {
    if (!EqualsIgnoreCase(name.text, "type") || value == nullptr) sql::Refuse(name.location, "this option of ATTACH");
    const bool is_sqlite = EqualsIgnoreCase(value->path.empty() ? value->literal.text : value->path[0], "sqlite");
    if (is_sqlite && !url->starts_with(kSqliteScheme)) url->insert(0, kSqliteScheme);
  }
  return *url;
}

Option TableWriteOption(const Statement& statement) {
  const Location location = statement.name.location;
  Option write = sql::TableOption(statement.table, location);
  if (statement.kind == Statement::Kind::kCreateTable) AddOption(write, "mode", TextOption("replace", location));
  if (statement.conflict_key.empty()) return write;
  AddOption(write, "mode", TextOption("upsert", location));
  Option& key = AddOption(write, "key", {.kind = Option::Kind::kList, .location = location});
  for (const sql::Name& name : statement.conflict_key) key.items.push_back(TextOption(name.text, name.location));
  return write;
}

Option* FindItem(Option& map, const std::string& key) {
  const auto found =
      std::ranges::find_if(map.items, [&](const Option& item) { return EqualsIgnoreCase(item.key, key); });
  return found == map.items.end() ? nullptr : &*found;
}

Option& AddNew(Option& map, const sql::Name& name, Option value) {
  if (const Option* earlier = FindItem(map, name.text)) {
    throw Mistake(name.location, Format("{} is defined on line {} already; a script is one graph, so give this one "
                                        "another name",
                                        Quoted(name.text), earlier->location.line));
  }
  return AddOption(map, name.text, std::move(value));
}

std::string FileNameOf(std::string path) {
  while (path.ends_with('/')) path.pop_back();
  return path.substr(path.rfind('/') + 1);
}

}  // namespace

bool IsScript(const Document& document) { return AsciiLower(document.name).ends_with(".sql"); }

ScriptOutline::ScriptOutline(const Submission& submission, Diagnostics& diagnostics)
    : submission_(submission), diagnostics_(diagnostics) {
  if (!IsScript(submission.workflow)) return;
  std::vector<Mistake> mistakes;
  diagnostics.Attempt({}, [&] {
    CheckPlainText(submission.workflow.text);
    statements_ = sql::ParseScript(submission.workflow.text, mistakes);
  });
  for (const Mistake& mistake : mistakes) diagnostics.Report(mistake.location(), mistake.what());
  diagnostics.ThrowIfAny();
}

Option ScriptOutline::Settings() {
  Option params = sql::MapOption({});
  Option connections = sql::MapOption({});
  for (const Statement& statement : statements_) {
    diagnostics_.Attempt(statement.location, [&] {
      if (statement.kind == Statement::Kind::kSetVariable) {
        AddNew(params, statement.name, TextOption(DefaultOf(statement), statement.value->location));
      } else if (statement.kind == Statement::Kind::kAttach) {
        AddNew(connections, statement.name, TextOption(UrlOf(statement), statement.value->location));
      }
    });
  }
  Option root = sql::MapOption({});
  AddOption(root, "params", std::move(params));
  AddOption(root, "connections", std::move(connections));
  return root;
}

std::string ScriptOutline::DefaultOf(const Statement& statement) {
  if (std::optional<std::string> text = TemplateOf(*statement.value)) return *text;
  const auto refuse_clock = [](const Syntax& node) -> ExprPtr {
    const ExprPtr first = node.arguments.empty() || node.name == "age" ? Bind(node, {}) : nullptr;
    if (first == nullptr || SameExpr(*first, *Bind(node, {.now_microseconds = INT64_C(1) << 40}))) return nullptr;
    sql::Refuse(node.location, "a variable that depends on the clock", "write the expression where it is used");
  };
  const ExprPtr value = Bind(*statement.value, {.intercept = refuse_clock});
  const ExprPtr text = MakeCast(value, TypeKind::kText);
  if (!expr::IsLiteral(*text) || text->literal.is_null) {
    throw Mistake(statement.value->location, "a variable takes a constant that is not NULL");
  }
  variable_types_[statement.name.text] = value->type;
  return text->literal.text;
}

Option ScriptOutline::Datasets(sql::Variables& variables) {
  const bool is_query = submission_.purpose == Purpose::kPreview && submission_.preview_dataset == kQueryDataset;
  Option datasets = sql::MapOption({});
  for (const Statement& statement : statements_) {
    if (statement.kind != Statement::Kind::kDefine) continue;
    diagnostics_.Attempt(statement.location, [&] { AddDataset(datasets, statement.name.text, statement); });
  }
  for (const Statement& statement : statements_) {
    if (statement.query == nullptr || statement.kind == Statement::Kind::kDefine) continue;
    diagnostics_.Attempt(statement.location, [&] {
      if (is_query != (statement.kind == Statement::Kind::kQuery)) {
        throw Mistake(statement.location, is_query ? "sluice query writes nothing; put this in a file for sluice run"
                                                   : "these rows go nowhere: write COPY (...) TO 'file', or use "
                                                     "sluice query");
      }
      if (!is_query) return AddTarget(datasets, statement, variables);
      if (by_dataset_.contains(std::string(kQueryDataset))) sql::Refuse(statement.location, "a second query");
      AddDataset(datasets, std::string(kQueryDataset), statement);
    });
  }
  if (diagnostics_.empty() && (is_query ? datasets.Find(kQueryDataset) == nullptr : datasets.items.empty())) {
    diagnostics_.Report({}, "there is no query here");
  }
  diagnostics_.ThrowIfAny();
  return datasets;
}

Option& ScriptOutline::AddDataset(Option& datasets, const std::string& name, const Statement& statement) {
  Option& dataset = AddNew(datasets, {name, statement.location}, sql::MapOption(statement.location));
  AddOption(dataset, "sql", TextOption("", statement.location));
  AddOption(dataset, "write", {.kind = Option::Kind::kList, .location = statement.location});
  by_dataset_[name] = &statement;
  return dataset;
}

// A query that has no name goes by that of its target.
void ScriptOutline::AddTarget(Option& datasets, const Statement& statement, sql::Variables& variables) {
  const bool is_copy = statement.kind == Statement::Kind::kCopy;
  Option write =
      is_copy ? sql::FileWriteOption(*statement.value, statement.options, variables) : TableWriteOption(statement);
  Option* dataset = is_copy && !statement.name.text.empty() ? FindItem(datasets, statement.name.text) : nullptr;
  if (dataset == nullptr) {
    const std::string target = is_copy ? FileNameOf(write.Get("path").text) : Join(statement.table, ".");
    std::string name = target;
    for (int number = 2; FindItem(datasets, name) != nullptr; ++number) name = Format("{} ({})", target, number);
    dataset = &AddDataset(datasets, name, statement);
  }
  FindItem(*dataset, "write")->items.push_back(std::move(write));
}

const Statement* ScriptOutline::StatementOf(const std::string& dataset) const {
  const auto found = by_dataset_.find(dataset);
  return found == by_dataset_.end() ? nullptr : found->second;
}

Type ScriptOutline::TypeOf(const std::string& variable) const {
  const auto found = variable_types_.find(variable);
  return found == variable_types_.end() ? TypeKind::kText : found->second;
}

void FitToTable(const Statement& statement, const std::function<std::optional<Schema>()>& existing,
                Relation& relation) {
  const Location location = statement.name.location;
  const std::string table = Join(statement.table, ".");
  if (statement.kind == Statement::Kind::kCreateTable && !statement.replaces && existing()) {
    throw Mistake(location, Format("{} exists already; write CREATE OR REPLACE TABLE, or INSERT INTO", table));
  }
  if (statement.kind != Statement::Kind::kInsert) return;
  const auto schema = statement.columns.empty() && !statement.by_name ? existing() : std::nullopt;
  const size_t expected = schema ? schema->size() : statement.columns.size();
  if (expected != 0 && expected != relation.columns.size()) {
    throw Mistake(location, Format("{} takes {} columns here, but the query gives {}; list them, or write BY NAME",
                                   table, expected, relation.columns.size()));
  }
  for (size_t place = 0; place < relation.columns.size(); ++place) {
    std::string& name = relation.columns[place].name;
    if (schema) name = (*schema)[place].name;
    const auto is_listed = [&](const sql::Name& listed) { return EqualsIgnoreCase(listed.text, name); };
    if (statement.conflict_key.empty() || std::ranges::any_of(statement.conflict_key, is_listed) ||
        std::ranges::any_of(statement.updated, is_listed)) {
      continue;
    }
    sql::Refuse(statement.updated[0].location, "DO UPDATE of only some columns",
                Format("add {0} = excluded.{0}", name));
  }
  for (const sql::Name& name : statement.updated) {
    if (FindName(NamesOf(relation.columns), name.text)) continue;
    throw Mistake(name.location, Format("{} is not among the columns that are inserted", Quoted(name.text)));
  }
}

}  // namespace sluice
