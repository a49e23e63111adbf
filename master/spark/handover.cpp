#include "master/spark/handover.h"

#include "common/activity/relation.h"
#include "common/connector/collect/collect.h"
#include "common/connector/registry/registry.h"
#include "common/expr/binder.h"

namespace sluice::spark {

Workflow CopyingWorkflow(const Script& script) {
  // The same table, since it knows which columns must keep their inferred types.
  Draft draft{.workflow = {.columns = script.workflow.columns}};
  for (const Input& input : script.inputs) {
    const Node& read = script.workflow.nodes[input.read];
    draft.origin = read.origin;
    Relation relation{draft.Add(read.activity), input.columns};
    if (input.copy.empty()) {
      AddAggregate(draft, relation, {}, {PrepareCall(draft, relation, MakeAggregate("count", {}), "rows")});
      AddWrite(draft, relation, MakeCollectTarget(SchemaOf(relation)));
    } else {
      AddWrite(draft, relation, BindTarget({.text = input.copy}, SchemaOf(relation), {script.folder}));
    }
  }
  return draft.workflow;
}

Workflow PublishingWorkflow(const Script& script) {
  Draft draft;
  for (const Result& result : script.results) {
    draft.origin = script.workflow.nodes[result.write].origin;
    const Option read{.kind = Option::Kind::kScalar, .text = result.folder + "/part-*.parquet"};
    Relation relation = AddRead(draft, BindSource(read, {script.folder}));
    for (size_t place = 0; place < result.spec.columns.size(); ++place) {
      const Type& type = (*script.workflow.columns)[result.spec.columns[place]].type;
      const ExprPtr stored = MakeColumn(relation.columns.at(place));
      const ColumnRef column =
          AddValue(draft, relation, type.is(TypeKind::kNull) ? MakeLiteral(Value::Null(type)) : MakeCast(stored, type));
      relation.columns[place] = column;
    }
    AddWrite(draft, relation, result.spec.target);
  }
  return draft.workflow;
}

}  // namespace sluice::spark
