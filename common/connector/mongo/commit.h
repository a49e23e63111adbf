// From the staging into the target.
//
// A new or replaced collection is built under another name, and renamed. Into any other the documents are merged, after
// checks for all that it would refuse, since a merge cannot be taken back.
#pragma once

#include <span>
#include <string>

#include "common/connector/mongo/target.h"

namespace sluice::mongo {

struct Receipt {
  int64_t attempt = 0;
  int64_t documents = 0;

  static auto Fields(auto& self) { return std::tie(self.attempt, self.documents); }
};

// As Target::Assemble and Target::Publish.
std::string AssembleCollection(const Destination& destination, const StagingId& staging,
                               std::span<const std::string> receipts);
void PublishCollection(const Destination& destination, const StagingId& staging, const std::string& assembled);

}  // namespace sluice::mongo
