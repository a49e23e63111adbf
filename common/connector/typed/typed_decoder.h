// The FileDecoder of any TypedFile: it matches several files by column name, casts to declared types, claims row
// groups, and skips those that the filters rule out.
#pragma once

#include <memory>

#include "common/connector/file/format.h"
#include "common/connector/typed/typed_file.h"

namespace sluice {

std::unique_ptr<FileDecoder> BindTypedFiles(OpenTypedFile open, const Option& read, const FileSet& files,
                                            const Schema& declared, std::span<const std::string> hints);
std::unique_ptr<FileDecoder> OpenTypedFiles(OpenTypedFile open, std::string_view state);

// The same, as the entries of a FileFormat.
template <OpenTypedFile kOpen>
std::unique_ptr<FileDecoder> BindTypedDecoder(const Option& read, const FileSet& files, const Schema& declared,
                                              std::span<const std::string> hints) {
  return BindTypedFiles(kOpen, read, files, declared, hints);
}

template <OpenTypedFile kOpen>
std::unique_ptr<FileDecoder> OpenTypedDecoder(std::string_view state) {
  return OpenTypedFiles(kOpen, state);
}

// Whether the workflow gives a field its type, by such a decoder's state.
bool IsDeclared(std::string_view state, size_t field);

}  // namespace sluice
