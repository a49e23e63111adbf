#include "master/catalog/catalog.h"

#include <algorithm>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/connection.h"
#include "common/connector/registry/registry.h"
#include "common/io/file_store.h"
#include "master/catalog/view_index.h"

namespace sluice {
namespace {

std::string UsePrefix(const std::string& used_key) { return Format("use/1/{}/", used_key); }

// The keys of the records that a view reads.
std::vector<std::string> KeysUsedBy(const View& view) {
  std::vector<std::string> keys;
  for (const std::string& name : view.views) keys.push_back(ViewKey(name));
  for (const std::string& name : view.connections) keys.push_back(ConnectionKey(name));
  return keys;
}

std::vector<Record> Erasures(const View& view) {
  std::vector<Record> records = {{ViewKey(view.name)}, {ViewDefinitionKey(view.name)}};
  for (const std::string& key : KeysUsedBy(view)) records.push_back({UsePrefix(key) + view.name});
  for (Record& record : records) record.change = Record::Change::kErase;
  return records;
}

}  // namespace

std::string ViewKey(const std::string& name) { return "view/1/" + name; }
std::string ViewDefinitionKey(const std::string& name) { return "view definition/1/" + name; }
std::string ConnectionKey(const std::string& name) { return "connection/1/" + name; }

std::string NoSuchView(const std::string& name) {
  return Format("there is no view {}; `sluice views list` shows those that you may read", Quoted(name));
}

void Catalog::AddView(const View& view, const ViewDefinition& definition, bool replace) {
  std::vector<Record> records;
  if (const std::optional<View> old = TryGetView(view.name)) {
    if (old->stamp == view.stamp) return;
    if (!replace) Throw(ErrorKind::kUsage, "there is a view {} already; add --replace to change it", Quoted(view.name));
    records = Erasures(*old);
  }
  for (const std::string& key : KeysUsedBy(view)) {
    if (!store_.Get(key)) Throw(ErrorKind::kUsage, "{} was removed just now", Quoted(NameOf(key)));
    records.push_back({UsePrefix(key) + view.name});
  }
  records.push_back({ViewKey(view.name), Encode(view)});
  records.push_back({ViewDefinitionKey(view.name), Encode(definition)});
  ChangeViews(records);
}

void Catalog::RemoveView(const std::string& name) {
  const View view = ShowView(name, Rights::Admin());
  RequireUnused(ViewKey(view.name), view.name);
  ChangeViews(Erasures(view));
}

std::vector<View> Catalog::ListViews(const Rights& rights) const {
  std::vector<View> views;
  for (View& view : AllViews()) {
    if (rights.Sees(view)) views.push_back(Shown(std::move(view), rights));
  }
  return views;
}

View Catalog::ShowView(const std::string& name, const Rights& rights) const {
  std::optional<View> view = TryGetView(AsciiLower(name));
  if (!view || !rights.Sees(*view)) throw Error(ErrorKind::kUsage, NoSuchView(name));
  view->used_by = UsersOf(ViewKey(view->name));
  return Shown(std::move(*view), rights);
}

std::vector<View> Catalog::FindViews(const FindViewsRequest& request, const Rights& rights) {
  const ViewIndex::Query query{request.text, static_cast<size_t>(std::max<int64_t>(request.count, 1)),
                               rights.is_admin ? INT64_MAX : rights.grants.level};
  std::vector<View> views;
  for (const std::string& name : lasts_ ? Index()->Find(query) : ViewIndex(AllViews()).Scan(query)) {
    std::optional<View> view = TryGetView(name);
    if (view && rights.Sees(*view)) views.push_back(Shown(std::move(*view), rights));
  }
  return views;
}

void Catalog::AddConnection(const AddConnectionRequest& request) {
  CheckCatalogName("connection", request.name);
  if (!IsDatabaseUrl(request.url)) {
    Throw(ErrorKind::kUsage, "that is no database's URL; one looks like postgresql://USER:PASSWORD@HOST/DATABASE");
  }
  const Record record{ConnectionKey(request.name), AnchoredUrl(request.url, request.folder)};
  if (!request.replace && store_.Get(record.key).value_or(record.value) != record.value) {
    Throw(ErrorKind::kUsage, "there is a connection {} already; add --replace to change it", Quoted(request.name));
  }
  store_.Write({&record, 1});
}

void Catalog::RemoveConnection(const std::string& name) {
  const Record record{.key = ConnectionKey(name), .change = Record::Change::kErase};
  if (!store_.Get(record.key)) {
    Throw(ErrorKind::kUsage, "there is no connection {}; `sluice connections list` shows them", Quoted(name));
  }
  RequireUnused(record.key, name);
  store_.Write({&record, 1});
}

std::map<std::string, std::string> Catalog::ListConnections(const Rights& rights) const {
  std::map<std::string, std::string> schemes;
  for (const Record& record : store_.Scan(ConnectionKey(""))) {
    const std::string name(NameOf(record.key));
    if (rights.Holds(kConnectionPlace, name, Use::kRead))
      schemes[name] = record.value.substr(0, record.value.find(':'));
  }
  return schemes;
}

std::optional<View> Catalog::TryGetView(const std::string& name) const {
  const std::optional<std::string> record = store_.Get(ViewKey(name));
  return record ? std::optional(Decode<View>(*record)) : std::nullopt;
}

std::vector<View> Catalog::AllViews() const {
  std::vector<View> views;
  for (const Record& record : store_.Scan(ViewKey(""))) views.push_back(Decode<View>(record.value));
  return views;
}

std::vector<std::string> Catalog::UsersOf(const std::string& key) const {
  std::vector<std::string> names;
  for (const Record& record : store_.Scan(UsePrefix(key))) names.emplace_back(NameOf(record.key));
  return names;
}

void Catalog::RequireUnused(const std::string& key, const std::string& name) const {
  const std::vector<std::string> users = UsersOf(key);
  if (users.empty()) return;
  Throw(ErrorKind::kUsage, "{} is in use; first remove or replace the views that read it: {}", Quoted(name),
        Join(users));
}

View Catalog::Shown(View view, const Rights& rights) const {
  if (rights.is_admin) return view;
  view.storage.clear();
  view.connections.clear();
  const auto is_hidden = [&](const std::string& name) {
    const std::optional<View> other = TryGetView(name);
    return !other || !rights.Sees(*other);
  };
  std::erase_if(view.views, is_hidden);
  std::erase_if(view.used_by, is_hidden);
  return view;
}

void Catalog::ChangeViews(const std::vector<Record>& records) {
  store_.Write(records);
  index_is_stale_ = true;
}

std::shared_ptr<const ViewIndex> Catalog::Index() {
  const std::scoped_lock lock(index_mutex_);
  if (index_is_stale_.exchange(false)) index_.reset();
  if (index_ == nullptr) {
    auto index = std::make_shared<ViewIndex>(AllViews());
    index->Cluster();
    index_ = std::move(index);
  }
  return index_;
}

}  // namespace sluice
