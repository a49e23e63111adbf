// The master's copy of each incremental source's cursor.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "common/connector/server.h"
#include "master/store/store.h"

namespace sluice {

std::string CursorKey(const std::string& name);
// Of generation 0 where there is no record.
Cursor DecodeCursor(const std::optional<std::string>& record);

// Throws if another run has moved one of them since these moves were planned.
void CheckCursors(Store& store, std::span<const CursorMove> moves);
void StoreCursors(Store& store, std::span<const CursorMove> moves);

// By name, without the rows seen.
std::map<std::string, Cursor> ListCursors(Store& store);

// `which` is a cursor's name or its dataset's. Without a value the next run reads everything; with one, what is above
// it. Returns the name.
std::string SetCursor(Store& store, const std::string& which, std::optional<std::string> value,
                      int64_t now_microseconds);

}  // namespace sluice
