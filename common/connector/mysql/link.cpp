#include "common/connector/mysql/link.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <mariadb/errmsg.h>
#include <mariadb/mysqld_error.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/connector/connection.h"
#include "common/text/encodings.h"

namespace sluice::mysql {
namespace {

constexpr unsigned kConnectSeconds = 10;

// Nothing may depend on the server's settings. A reader may stall for long while the rest of its stage is busy.
constexpr const char* kSessionSettings =
    "set time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', "
    "net_write_timeout = 86400, net_read_timeout = 86400, wait_timeout = 86400, autocommit = 1, sql_safe_updates = 0, "
    "sql_select_limit = 18446744073709551615, sql_notes = 1";

constexpr unsigned kPassingErrors[] = {
    CR_CONNECTION_ERROR,  CR_CONN_HOST_ERROR,           CR_SERVER_GONE_ERROR,  CR_SERVER_LOST,
    ER_CON_COUNT_ERROR,   ER_SERVER_SHUTDOWN,           ER_LOCK_WAIT_TIMEOUT,  ER_LOCK_DEADLOCK,
    ER_QUERY_INTERRUPTED, ER_TOO_MANY_USER_CONNECTIONS, ER_USER_LIMIT_REACHED, CR_SSL_CONNECTION_ERROR};

constexpr std::pair<std::string_view, mysql_option> kFileOptions[] = {
    {"ssl-ca", MYSQL_OPT_SSL_CA}, {"ssl-cert", MYSQL_OPT_SSL_CERT}, {"ssl-key", MYSQL_OPT_SSL_KEY}};

std::pair<std::string_view, std::string_view> Halves(std::string_view text, char mark) {
  return absl::StrSplit(text, absl::MaxSplits(mark, 1));
}

std::string TlsMode(const Url& url) {
  const auto given = url.options.find("ssl-mode");
  if (given == url.options.end()) {
    const bool is_local = IsLocalHost(url.host) || url.options.contains("socket");
    return is_local && !url.options.contains("ssl-ca") ? "disabled" : "verify_identity";
  }
  const std::string mode = AsciiLower(given->second);
  if (mode != "disabled" && mode != "required" && mode != "verify_identity") {
    Throw(ErrorKind::kUsage, "'ssl-mode' takes disabled, required or verify_identity");
  }
  return mode;
}

void ConfigureTls(MYSQL* handle, const Url& url) {
  for (const auto& [name, value] : url.options) {
    const auto* file = std::ranges::find(kFileOptions, name, &std::pair<std::string_view, mysql_option>::first);
    if (file != std::end(kFileOptions)) {
      mysql_options(handle, file->second, value.c_str());
    } else if (name != "socket" && name != "ssl-mode") {
      Throw(ErrorKind::kUsage, "a mysql URL takes the options socket, ssl-mode, ssl-ca, ssl-cert and ssl-key");
    }
  }
  const my_bool encrypt = TlsMode(url) != "disabled";
  const my_bool verify = TlsMode(url) == "verify_identity";
  mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &encrypt);
  mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
}

}  // namespace

Url Url::Parse(std::string_view text) {
  Url url;
  text.remove_prefix(text.find("://") + 3);
  // The last @, so that one left bare in a password does no harm.
  if (const size_t at = text.rfind('@'); at != std::string_view::npos) {
    const auto [user, password] = Halves(text.substr(0, at), ':');
    url.user = PercentDecoded(user);
    url.password = PercentDecoded(password);
    text.remove_prefix(at + 1);
  }
  const auto [path, options] = Halves(text, '?');
  auto [host, database] = Halves(path, '/');
  if (const size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    if (!absl::SimpleAtoi(host.substr(colon + 1), &url.port)) database::ThrowMalformedUrl("mysql");
    host = host.substr(0, colon);
  }
  url.host = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  url.database = PercentDecoded(database);
  for (const std::string_view option : absl::StrSplit(options, '&', absl::SkipEmpty())) {
    const auto [name, value] = Halves(option, '=');
    url.options[std::string(name)] = PercentDecoded(value);
  }
  return url;
}

std::string Url::Describe() const { return Format("mysql://{}:{}/{}", host, port, database); }

Link::Link(const Url& url, database::Access access) : handle_(nullptr, mysql_close), description_(url.Describe()) {
  // The library's first use is not thread-safe.
  [[maybe_unused]] static const int kInitialised = mysql_library_init(0, nullptr, nullptr);
  handle_.reset(mysql_init(nullptr));
  MYSQL* handle = handle_.get();
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &kConnectSeconds);
  ConfigureTls(handle, url);
  // Whatever file the server asks for, it gets the rows being loaded, and never a file of this machine.
  const unsigned local_files = 1;
  mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &local_files);
  const auto open = [](void** state, const char* /*name*/, void* upload) {
    *state = upload;
    return 0;
  };
  const auto read = [](void* state, char* into, unsigned size) {
    auto& upload = *static_cast<std::string_view*>(state);
    const size_t count = upload.copy(into, size);
    upload.remove_prefix(count);
    return static_cast<int>(count);
  };
  mysql_set_local_infile_handler(handle, open, read, [](void*) {}, [](void*, char*, unsigned) { return 0; }, &upload_);

  const auto socket = url.options.find("socket");
  const unsigned protocol =
      socket != url.options.end() || url.host.empty() ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
  mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_real_connect(handle, protocol == MYSQL_PROTOCOL_SOCKET ? "localhost" : url.host.c_str(), url.user.c_str(),
                     url.password.c_str(), url.database.empty() ? nullptr : url.database.c_str(), url.port,
                     socket != url.options.end() ? socket->second.c_str() : nullptr, 0);
  if (const std::string_view message = mysql_error(handle); IsTlsRefusal(message)) {
    Throw(ErrorKind::kFailed, "{}: {}{}", description_, message,
          TlsAdvice("ssl-ca", "ssl-mode=required", "ssl-mode=disabled"));
  }
  Check();
  // Unless it verifies, the library goes on without TLS where the server has none.
  if (TlsMode(url) != "disabled" && mysql_get_ssl_cipher(handle) == nullptr) {
    Throw(ErrorKind::kFailed, "{} does not offer TLS, which 'ssl-mode' asks for", description_);
  }
  Execute(kSessionSettings);
  // Under READ COMMITTED, reading the staging table waits for no attempt that has been given up.
  Execute(access == database::Access::kRead ? "set session transaction read only"
                                            : "set session transaction isolation level read committed");
}

void Link::Check() const {
  const unsigned code = mysql_errno(handle_.get());
  if (code == 0) return;
  Throw(std::ranges::count(kPassingErrors, code) > 0 ? ErrorKind::kTransient : ErrorKind::kFailed, "{}: {}",
        description_, mysql_error(handle_.get()));
}

bool Link::is_mariadb() const { return mariadb_connection(handle_.get()) != 0; }

void Link::Send(const std::string& sql) {
  mysql_real_query(handle_.get(), sql.data(), sql.size());
  Check();
}

int64_t Link::Execute(const std::string& sql) {
  Send(sql);
  const Result ignored(mysql_store_result(handle_.get()), mysql_free_result);
  const auto changed = static_cast<int64_t>(mysql_affected_rows(handle_.get()));
  const bool stores_values = sql.starts_with("insert") || sql.starts_with("update") || sql.starts_with("load");
  if (stores_values && mysql_warning_count(handle_.get()) > 0) {
    Throw(ErrorKind::kFailed, "{} would change a value: {}", description_,
          Query("show warnings limit 1").at(0).at(2).value_or(""));
  }
  return changed;
}

Result Link::Stream(const std::string& sql) {
  Send(sql);
  Result result(mysql_use_result(handle_.get()), mysql_free_result);
  Check();
  return result;
}

database::TextRows Link::Query(const std::string& sql) {
  const Result result = Stream(sql);
  database::TextRows rows;
  while (MYSQL_ROW cells = mysql_fetch_row(result.get())) {
    const unsigned long* sizes = mysql_fetch_lengths(result.get());
    auto& row = rows.emplace_back();
    for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i) {
      row.push_back(cells[i] == nullptr ? database::Cell() : std::string(cells[i], sizes[i]));
    }
  }
  Check();
  return rows;
}

int64_t Link::LoadLocal(const std::string& sql, std::string_view bytes) {
  upload_ = bytes;
  return Execute(sql);
}

}  // namespace sluice::mysql
