#include "common/io/file_store.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/data/buffer.h"

namespace sluice {

void ThrowInputChanged(std::string_view path, std::string_view how) {
  Throw(ErrorKind::kFailed, "input changed: {} {} after the job began; run the job again", path, how);
}

void CopyBytes(InputFile& from, int64_t offset, int64_t count, ByteSink& to) {
  constexpr int64_t kPieceBytes = 256 << 10;
  const Buffer piece(std::min(count, kPieceBytes));
  for (const int64_t end = offset + count; offset < end;) {
    const size_t got = from.ReadAt(offset, piece.data(), std::min(end - offset, kPieceBytes));
    if (got == 0) Throw(ErrorKind::kTransient, "{} ends at byte {}, before byte {}", from.path(), offset, end);
    to.Write({piece.data(), got});
    offset += static_cast<int64_t>(got);
  }
}

void CopyThroughMemory(const FileStore& store, const FileEntry& from, const std::string& to) {
  const auto copy = store.Create(to, Lifetime::kLasting);
  CopyBytes(*store.Open(from), 0, from.size, *copy);
  copy->Close();
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  if (folder.empty() || name.empty()) return std::string(folder.empty() ? name : folder);
  return Format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
}

std::string ParentOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  return std::string(slash == std::string_view::npos ? "" : path.substr(0, std::max<size_t>(slash, 1)));
}

std::string_view NameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace sluice
