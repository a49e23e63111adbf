// Sends rows to MySQL, as text.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/connector/database/dialect.h"
#include "common/connector/mysql/link.h"

namespace sluice::mysql {

// One escaping serves both a string literal and a field of LOAD DATA.
void AppendEscaped(std::string_view text, std::string& out);

// By LOAD DATA LOCAL, or by INSERTs of many rows where the server does not allow that, as MySQL by default does not.
// The link outlives the loader.
std::unique_ptr<database::Loader> MakeLoader(Link& link, std::string table, std::string columns);

}  // namespace sluice::mysql
