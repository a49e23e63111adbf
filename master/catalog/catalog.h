// The views and connections in a master's store.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "master/catalog/rights.h"
#include "master/store/store.h"

namespace sluice {

class ViewIndex;

// The keys of records, for the binder, which reads them by itself.
std::string ViewKey(const std::string& name);            // A View.
std::string ViewDefinitionKey(const std::string& name);  // A ViewDefinition.
std::string ConnectionKey(const std::string& name);      // A URL.

// The same words whether the view is missing or above the caller's level.
std::string NoSuchView(const std::string& name);

// Reading is thread-safe, and changes come from one thread. Refusals are usage Errors.
class Catalog {
 public:
  // A catalog that lasts keeps its views clustered, which pays only over many searches.
  Catalog(Store& store, bool lasts) : store_(store), lasts_(lasts) {}

  void AddView(const View& view, const ViewDefinition& definition, bool replace);
  void RemoveView(const std::string& name);
  // These give only what the caller may see.
  std::vector<View> ListViews(const Rights& rights) const;
  View ShowView(const std::string& name, const Rights& rights) const;
  std::vector<View> FindViews(const FindViewsRequest& request, const Rights& rights);

  void AddConnection(const AddConnectionRequest& request);
  void RemoveConnection(const std::string& name);
  std::map<std::string, std::string> ListConnections(const Rights& rights) const;

 private:
  std::optional<View> TryGetView(const std::string& name) const;
  std::vector<View> AllViews() const;
  // The views that read the record at `key`.
  std::vector<std::string> UsersOf(const std::string& key) const;
  void RequireUnused(const std::string& key, const std::string& name) const;
  View Shown(View view, const Rights& rights) const;
  void ChangeViews(const std::vector<Record>& records);
  std::shared_ptr<const ViewIndex> Index();

  Store& store_;
  const bool lasts_;
  std::atomic<bool> index_is_stale_ = true;
  std::mutex index_mutex_;
  std::shared_ptr<const ViewIndex> index_;
};

}  // namespace sluice
