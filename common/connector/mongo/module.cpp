#include "common/connector/mongo/advice.h"
#include "common/connector/mongo/source.h"
#include "common/connector/mongo/target.h"

extern "C" const sluice::MongoModule kSluiceMongoModule{
    .bind_source = sluice::mongo::BindCollectionSource,
    .bind_target = sluice::mongo::BindCollectionTarget,
    .open_source = sluice::mongo::OpenCollectionSource,
    .open_target = sluice::mongo::OpenCollectionTarget,
    .read_options = sluice::mongo::ReadOptions,
    .write_options = sluice::mongo::WriteOptions,
    .advise_shard_key = sluice::mongo::AdviseShardKey,
};
