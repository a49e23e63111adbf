// Lets the attempts of one process write one local file together, so that Assemble has nothing left to copy.
//
// A fragment's place is known once all before it have ended. Until then it waits in memory, and a background thread
// adds each in turn to the spool file, which starts as the target will. A fragment that cannot wait (it is too large,
// or another process has the spool) goes to a part file of its own, and the spool takes it from there if it gets that
// far. All this is a guess that the attempts will win: Assemble checks it against the receipts, and copies if need be.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "common/base/descriptor.h"
#include "common/connector/target.h"
#include "common/io/file_store.h"

namespace sluice::files {

// Thread-safe.
class Spool {
 public:
  // One for each staging folder, for as long as anyone holds it.
  static std::shared_ptr<Spool> Of(const std::string& folder, const std::string& header, const std::string& separator);

  virtual ~Spool() = default;

  // The result must not outlive the spool or the context's references. After Close its bytes are in the spool file or
  // in PartName(id), or will be by the time that the spool can be sealed.
  virtual std::unique_ptr<OutputFile> Open(uint64_t id, const WriteContext& context) = 0;
};

std::string SpoolPath(const std::string& folder);

// Where each fragment that is whole starts in the spool file, by id.
std::map<uint64_t, int64_t> ReadSpoolIndex(const std::string& folder);

// Opens the spool file for writing, and bars all workers from it for good. Waits for one that is still at work on
// it, but gives nothing once the file stops growing.
Descriptor TrySealSpool(const std::string& folder);

}  // namespace sluice::files
