// Fuzzes SQL. The input's first byte says what the rest is: a script or a query, which is planned, or an expression,
// which is computed over a table of every type.
#include "common/expr/binder.h"
#include "common/expr/evaluator.h"
#include "common/expr/parser.h"
#include "common/text/format.h"
#include "master/parse/document.h"
#include "master/parse/script_outline.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/folder.h"
#include "tests/fuzz/target.h"

namespace sluice::fuzz {
namespace {

void TryExpression(std::string_view text) {
  static const Table table = ReadTable("tables/every_type.parquet");
  CheckPlainText(text);
  TokenStream tokens(text, {1, 1});
  const SyntaxPtr syntax = ExpressionParser(tokens).ParseExpression();
  tokens.ExpectEnd();
  const ExprPtr bound = Bind(*syntax, {.tables = {{"data", table.layout}}});
  SLUICE_CHECK(!ToSql(*bound).empty());

  RowErrors errors;
  const Column values = Evaluator(bound, table.layout).Evaluate(table.batch, errors);
  SLUICE_CHECK(FormatColumn(values).size == table.batch.rows);
  // The optimiser moves what cannot fail past filters.
  SLUICE_CHECK(errors.empty() || TraitsOf(*bound).can_fail);
}

}  // namespace

void TryInput(std::string_view input) {
  if (input.empty()) return;
  const Document document{"job.sql", std::string(input.substr(1))};
  if (input.front() == 's') {
    EncodedPlanOf({.workflow = document, .purpose = Purpose::kPlan});
  } else if (input.front() == 'q') {
    EncodedPlanOf({.workflow = document, .purpose = Purpose::kPreview, .preview_dataset = std::string(kQueryDataset)});
  } else {
    TryExpression(document.text);
  }
}

}  // namespace sluice::fuzz
