// A stored file as its format's reader sees it: decompressed, and in UTF-8.
#pragma once

#include <memory>
#include <string>

#include "common/io/compression.h"
#include "common/io/input_file.h"

namespace sluice {

// Whether iconv knows the name.
bool IsEncoding(const std::string& name);

// The result is not seekable, unless there is nothing to decode. An empty `encoding` means UTF-8.
// A reader that gets far into the file has the rest decoded ahead, on a second thread.
std::unique_ptr<InputFile> DecodeFile(std::unique_ptr<InputFile> stored, Compression compression,
                                      const std::string& encoding);

// For formats that read in any order: a seekable copy in a temporary file that has no name.
std::unique_ptr<InputFile> MakeSeekable(std::unique_ptr<InputFile> file);

}  // namespace sluice
