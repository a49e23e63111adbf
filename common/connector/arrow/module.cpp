// The functions behind ArrowFormat().

#include "common/connector/arrow/ipc_reader.h"
#include "common/connector/arrow/ipc_writer.h"

namespace sluice {

extern "C" const FileFormat kArrowFunctions{
    .bind_decoder = BindTypedDecoder<OpenArrowFile>,
    .open_decoder = OpenTypedDecoder<OpenArrowFile>,
    .bind_encoder = BindArrowEncoder,
    .open_encoder = OpenArrowEncoder,
};

}  // namespace sluice
