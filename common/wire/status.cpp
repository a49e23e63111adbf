#include "common/wire/status.h"

#include <initializer_list>

namespace sluice {
namespace {

// A newer master may know values that this program does not.
template <typename Enum>
std::string_view NameIn(std::initializer_list<std::string_view> names, Enum value) {
  const auto index = static_cast<size_t>(value);
  return index < names.size() ? names.begin()[index] : "unknown";
}

}  // namespace

std::string_view StateName(JobState state) {
  return NameIn({"planning", "waiting", "running", "committing", "succeeded", "failed", "cancelled"}, state);
}

std::string_view OutcomeName(AttemptSpan::Outcome outcome) {
  return NameIn({"running", "accepted", "failed", "lost", "discarded"}, outcome);
}

std::string_view OriginName(AttemptSpan::Origin origin) {
  return NameIn({"first", "split", "retry", "speculation", "reread"}, origin);
}

std::string_view StateName(WorkerStatus::State state) { return NameIn({"active", "draining", "silent"}, state); }

}  // namespace sluice
