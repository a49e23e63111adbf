#include "master/parse/overlaps.h"

#include <fnmatch.h>

#include <filesystem>
#include <map>
#include <numeric>

#include "common/activity/relation.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

struct Place {
  const Endpoint* endpoint = nullptr;
  const Option* written = nullptr;
  std::string path;  // Absolute, with links resolved, and without a '/' at the end.
};

void AddPlaces(const Endpoint& endpoint, const std::string& folder, std::vector<Place>& places) {
  const Option* paths = endpoint.option->is_map() ? endpoint.option->Find("path") : endpoint.option;
  if (paths == nullptr) return;
  for (const Option& written : paths->AsList()) {
    std::string path = written.text;
    if (path.find("://") == std::string::npos) {
      const std::filesystem::path whole = std::filesystem::path(folder) / path;
      std::error_code error;
      const std::filesystem::path resolved = std::filesystem::weakly_canonical(whole, error);
      path = (error ? whole.lexically_normal() : resolved).string();
    }
    while (path.ends_with('/')) path.pop_back();
    places.push_back({&endpoint, &written, std::move(path)});
  }
}

std::vector<Place> PlacesOf(std::span<const Endpoint> endpoints, const std::string& folder) {
  std::vector<Place> places;
  for (const Endpoint& endpoint : endpoints) AddPlaces(endpoint, folder, places);
  return places;
}

bool IsInside(const std::string& path, const std::string& folder) {
  return path.size() > folder.size() && path.starts_with(folder) && path[folder.size()] == '/';
}

// Whether an input that is a folder or a glob takes in the target's files.
bool WouldRead(const Place& input, const Place& target) {
  if (IsInside(target.path, input.path)) return true;
  const int flags = input.path.find("**") == std::string::npos ? FNM_PATHNAME : 0;
  return fnmatch(input.path.c_str(), target.path.c_str(), flags) == 0;
}

bool ReplacesAll(const Endpoint& target) {
  const Option* mode = target.option->Find("mode");
  return mode == nullptr || EqualsIgnoreCase(mode->text, "replace");
}

// For each node, a number that it shares with all the nodes that edges connect it to.
std::vector<NodeId> Components(const Workflow& workflow) {
  std::vector<NodeId> parents(workflow.nodes.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](NodeId id) {
    while (parents[id] != id) id = parents[id] = parents[parents[id]];
    return id;
  };
  for (NodeId id = 0; id < parents.size(); ++id) {
    for (const NodeId input : workflow.nodes[id].inputs()) {
      if (input != kNoNode) parents[root(input)] = root(id);
    }
  }
  for (NodeId id = 0; id < parents.size(); ++id) parents[id] = root(id);
  return parents;
}

std::string Owner(const Endpoint& endpoint) { return endpoint.dataset.empty() ? "rejects" : Quoted(endpoint.dataset); }

void ReportSharedTargets(std::span<const Endpoint> writes, std::span<const Place> targets, Diagnostics& diagnostics) {
  std::map<std::string, const Endpoint*> first_writers;
  for (const Endpoint& write : writes) {
    const auto [first, is_new] = first_writers.emplace(write.canonical_name, &write);
    if (is_new) continue;
    diagnostics.Report(write.option->location,
                       Format("{} is written on line {} already; give each target its own path, or use a union",
                              write.canonical_name, first->second->option->location.line));
  }
  for (const Place& inner : targets) {
    for (const Place& outer : targets) {
      if (!IsInside(inner.path, outer.path)) continue;
      diagnostics.Report(inner.written->location, Format("this is inside {}, which {} writes; move one of them",
                                                         Quoted(outer.written->text), Owner(*outer.endpoint)));
    }
  }
}

// Empty if the two do not harm each other. `related` says whether their rows meet anywhere in the workflow.
std::string Harm(const Place& input, const Place& target, bool related) {
  const std::string reader = Owner(*input.endpoint);
  if (input.path == target.path) {
    if (related) return {};
    if (target.endpoint->dataset.empty()) return Format("the rejects would overwrite the input of {}", reader);
    return Format("{} reads this path, and would get what was there before the run; use 'from: {}' there instead",
                  reader, target.endpoint->dataset);
  }
  if (WouldRead(input, target)) {
    return Format("{} reads {}, so the next run would read this output as input; write it somewhere else", reader,
                  Quoted(input.written->text));
  }
  if (IsInside(input.path, target.path) && ReplacesAll(*target.endpoint)) {
    return Format("replacing this folder would remove {}, the input of {}; write to a folder of its own",
                  Quoted(input.written->text), reader);
  }
  return {};
}

bool SameTable(const Option& left, const Option& right) {
  const auto same = [&](std::string_view key) {
    return left.Find(key) != nullptr && right.Find(key) != nullptr &&
           EqualsIgnoreCase(left.Get(key).text, right.Get(key).text);
  };
  return same("connection") && same("table");
}

bool Says(const Option& write, std::string_view key, std::string_view word) {
  return write.Find(key) != nullptr && EqualsIgnoreCase(write.Get(key).text, word);
}

// What the target would do with the rows of earlier runs; empty if it keeps them, or is meant to hold only the last.
std::string_view LossIn(const Option& write) {
  if (Says(write, "missing", "close")) return "'missing: close' would end all the others; leave it out";
  if (Says(write, "mode", "replace_partitions")) return "the others in their partitions would go; use 'mode: append'";
  if (write.Find("connection") != nullptr) {
    return Says(write, "mode", "replace") ? "'mode: replace' would delete all the others; use upsert or append" : "";
  }
  const Option* path = write.is_map() ? write.Find("path") : &write;
  const bool is_folder = write.Find("partition_by") != nullptr || (path != nullptr && path->text.ends_with('/'));
  if (!is_folder || write.Find("mode") != nullptr) return {};
  return "they would replace the folder's earlier ones; set 'mode: append', or 'mode: replace' if that is meant";
}

bool IsReadToo(const Endpoint& write, std::span<const Endpoint> reads, const std::string& folder) {
  const auto is_table = [&](const Endpoint& read) { return SameTable(*read.option, *write.option); };
  const std::vector<Place> target = PlacesOf({&write, 1}, folder);
  if (target.empty()) return std::ranges::any_of(reads, is_table);
  return std::ranges::any_of(PlacesOf(reads, folder), [&](const Place& input) {
    return input.path == target[0].path || IsInside(input.path, target[0].path);
  });
}

}  // namespace

void ReportLostIncrements(const Workflow& workflow, std::span<const Endpoint> reads, std::span<const Endpoint> writes,
                          const std::string& folder, Diagnostics& diagnostics) {
  // For each node, the incremental read that its rows start from. A second input may just say which rows to redo.
  std::vector<const Endpoint*> starts(workflow.nodes.size());
  for (const Endpoint& read : reads) {
    if (read.option->Find("incremental") != nullptr) starts[read.node] = &read;
  }
  for (NodeId id = 0; id < starts.size(); ++id) {
    const auto inputs = workflow.nodes[id].inputs();
    if (!inputs.empty() && inputs[0] != kNoNode) starts[id] = starts[inputs[0]];
  }
  for (const Endpoint& write : writes) {
    if (write.dataset.empty() || starts[write.node] == nullptr) continue;
    const std::string_view loss = LossIn(*write.option);
    // A workflow that reads its target can carry the earlier rows over.
    if (loss.empty() || IsReadToo(write, reads, folder)) continue;
    diagnostics.Report(write.option->location,
                       Format("{} is incremental and gives only new rows, so {}", Owner(*starts[write.node]), loss));
  }
}

void ReportReadsAfterWrites(std::span<const Endpoint> reads, std::span<const Endpoint> writes,
                            const std::string& folder, Diagnostics& diagnostics) {
  const auto report = [&](const Endpoint& read, const Endpoint& write) {
    if (read.option->location < write.statement_end) return;
    diagnostics.Report(read.option->location,
                       Format("line {} writes this, but nothing is written until the whole script has run; name those "
                              "rows with CREATE VIEW, and read the view",
                              write.option->location.line));
  };
  for (const Endpoint& read : reads) {
    for (const Endpoint& write : writes) {
      if (SameTable(*read.option, *write.option)) report(read, write);
    }
  }
  const std::vector<Place> targets = PlacesOf(writes, folder);
  for (const Place& input : PlacesOf(reads, folder)) {
    for (const Place& target : targets) {
      if (input.path == target.path || IsInside(input.path, target.path)) report(*input.endpoint, *target.endpoint);
    }
  }
}

void ReportOverlaps(const Workflow& workflow, std::span<const Endpoint> reads, std::span<const Endpoint> writes,
                    const std::string& folder, Diagnostics& diagnostics) {
  // After a mistake some edges are missing.
  const bool edges_known = diagnostics.empty();
  const std::vector<NodeId> components = Components(workflow);
  const std::vector<Place> targets = PlacesOf(writes, folder);
  ReportSharedTargets(writes, targets, diagnostics);
  for (const Place& input : PlacesOf(reads, folder)) {
    for (const Place& target : targets) {
      const bool related = !target.endpoint->dataset.empty() &&
                           (!edges_known || components[input.endpoint->node] == components[target.endpoint->node]);
      std::string harm = Harm(input, target, related);
      if (!harm.empty()) diagnostics.Report(target.written->location, std::move(harm));
    }
  }
}

}  // namespace sluice
