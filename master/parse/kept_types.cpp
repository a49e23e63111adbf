#include "master/parse/kept_types.h"

#include "common/activity/relation.h"

namespace sluice {
namespace {

// Each try binds the whole workflow. Past this much work, the columns that are left keep their types.
constexpr size_t kMaxWork = 1'000'000;
constexpr size_t kActivityWork = 50;  // Besides one for each column that it gives.

Type WithTextAt(const Type& type, std::span<const uint32_t> path) {
  if (path.empty()) return TypeKind::kText;
  std::vector<Field> fields(type.fields().begin(), type.fields().end());
  fields[path[0]].type = WithTextAt(fields[path[0]].type, path.subspan(1));
  return Type::Struct(std::move(fields));
}

class Marker {
 public:
  Marker(const Workflow& workflow, const BindsWith& binds_with) : workflow_(workflow), binds_with_(binds_with) {
    for (const ColumnSet& output : OutputColumns(workflow)) work_per_try_ += kActivityWork + output.size();
  }

  // `type` is the one at `path` in the column.
  void Try(const std::string& dataset, size_t field, ColumnId column, const Type& type, std::vector<uint32_t>& path) {
    if (type.is(TypeKind::kText)) return;
    work_ += work_per_try_;
    ColumnTable& columns = *workflow_.columns;
    if (work_ <= kMaxWork && binds_with_(dataset, field, WithTextAt(columns[column].type, path))) {
      return;
    }
    columns.KeepType(column, path);
    if (!type.is(TypeKind::kStruct)) return;
    for (uint32_t number = 0; number < type.fields().size(); ++number) {
      path.push_back(number);
      Try(dataset, field, column, type.fields()[number].type, path);
      path.pop_back();
    }
  }

 private:
  const Workflow& workflow_;
  const BindsWith& binds_with_;
  size_t work_per_try_ = 0;
  size_t work_ = 0;
};

}  // namespace

void MarkKeptTypes(const Workflow& workflow, const BindsWith& binds_with) {
  ColumnSet used;
  for (const Node& node : workflow.nodes) {
    const Activity& activity = *node.activity;
    if (!activity.traits().writes) used = Union(used, Union(activity.reads(0), activity.reads(1)));
  }
  Marker marker(workflow, binds_with);
  for (const Node& node : workflow.nodes) {
    const ReadSpec* read = AsRead(*node.activity);
    for (size_t field = 0; read != nullptr && field < read->fields.size(); ++field) {
      const ColumnId column = read->fields[field];
      std::vector<uint32_t> path;
      if (Contains(used, column))
        marker.Try(node.origin->dataset, field, column, (*workflow.columns)[column].type, path);
    }
  }
}

}  // namespace sluice
