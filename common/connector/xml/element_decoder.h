// The decoder and reader of any format whose records are elements.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/connector/file/format.h"
#include "common/connector/xml/element_stream.h"

namespace sluice::xml {

// With what all such formats take from `read`: `nulls`, `encoding` and `header`.
ElementOptions ElementOptionsOf(const Option& read, std::string selector);

// As in FileFormat. `guesses` are the format's own.
std::unique_ptr<FileDecoder> BindElements(OpenStream open, ElementOptions options, std::vector<std::string> guesses,
                                          const Option& read, const FileSet& files, const Schema& declared,
                                          std::span<const std::string> hints);
std::unique_ptr<FileDecoder> OpenElements(OpenStream open, std::string_view state);

}  // namespace sluice::xml
