// The table of connectors.
#pragma once

#include <memory>

#include "common/base/option.h"
#include "common/connector/binding.h"
#include "common/connector/file/file_connector.h"
#include "common/connector/source.h"
#include "common/connector/target.h"

namespace sluice {

// Every file format. With FileReadOptions() and its kin, their option tables are all that a `read` or `write` may hold.
FormatTable FileFormats();

// Binds a `read` (a path or a map): checks options, lists inputs and infers the schema. Throws a Mistake for options.
std::shared_ptr<const Source> BindSource(const Option& read, const BindContext& context);

// Binds one `write` for rows of `schema`. Changes nothing anywhere.
std::shared_ptr<const Target> BindTarget(const Option& write, const Schema& schema, const BindContext& context);

// Whether it is the URL of a connection, rather than a path.
bool IsDatabaseUrl(std::string_view place);

std::shared_ptr<const Source> OpenSource(const ConnectorSpec& spec);
std::shared_ptr<const Target> OpenTarget(const ConnectorSpec& spec);

}  // namespace sluice
