// Tables of PostgreSQL, MySQL and SQLite, as sources and targets.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/base/option.h"
#include "common/connector/binding.h"
#include "common/connector/server.h"

namespace sluice {

inline constexpr std::string_view kDatabaseConnector = "database";

// Whether one of the dialects serves URLs of this kind.
bool IsSqlUrl(std::string_view url);

// `url` is that of the option's `connection`.
std::shared_ptr<const Source> BindDatabaseSource(const Option& read, const std::string& url,
                                                 const BindContext& context);
std::shared_ptr<const Target> BindDatabaseTarget(const Option& write, const Schema& schema, const std::string& url,
                                                 const BindContext& context);

std::shared_ptr<const Source> OpenDatabaseSource(std::string_view state);
std::shared_ptr<const Target> OpenDatabaseTarget(std::string_view state);

std::span<const OptionSpec> DatabaseReadOptions();
std::span<const OptionSpec> DatabaseWriteOptions();

}  // namespace sluice
