// Runs a script with spark-sql, as a child process and without a shell.
#pragma once

#include <cstdint>
#include <string>

#include "common/net/system.h"
#include "master/spark/script.h"

namespace sluice::spark {

struct Launch {
  std::string program;
  std::string master;        // Spark's own spelling: local[4], spark://HOST:PORT, yarn.
  int64_t memory_bytes = 0;  // Of a local Spark.
};

// In SPARK_HOME, or else on the PATH. Throws a usage Error if it is in neither.
std::string FindSparkSql();

// Whether that Spark runs inside its driver's process.
bool IsLocal(const std::string& master);

// Returns false if `stop` rang, once Spark has ended. Throws an Error with Spark's reason if the script fails.
bool RunScript(const Script& script, const Launch& launch, const Bell& stop);

}  // namespace sluice::spark
