// Reads one range of one file as the columns of a Table.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/connector/csv/table.h"

namespace sluice::csv {

// As FileDecoder::Open. The table outlives the reader too.
std::unique_ptr<Reader> OpenReader(const Table& table, InputFile& file, const ScanRequest& request,
                                   const ReadContext& context);

// As FileDecoder::Locate.
std::vector<RowOrigin> LocateRecords(const Table& table, InputFile& file, std::span<const int64_t> positions);

}  // namespace sluice::csv
