#include "differential/differential_client.hpp"
#include "support/catch.hpp"

#include <fmt/core.h>

namespace troupe::hyperloglog_bytes_test {
namespace {

TEST_CASE("a HyperLogLog has Redis's bytes and counts at every size") {
  const server_process redis{{}, get_redis_binary()};
  const server_process troupe;
  differential_client client{redis, troupe, 2};
  client.run({"CONFIG", "SET", "hll-sparse-max-bytes", GENERATE("0", "3000", "15000")});
  std::int64_t added_count = 0;
  for (std::int64_t batch_size = 1; added_count < 200'000; batch_size += 1 + batch_size / 50) {
    test_command add{"PFADD", "sketch"};
    for (const std::int64_t end = added_count + batch_size; added_count < end; ++added_count)
      add.args.push_back(fmt::format("{}:{}", get_test_seed(), added_count));
    client.run(add);
    client.run("GET sketch");
    CHECK(client.run("PFCOUNT sketch").integer() > added_count * 0.95);
  }
}

} // namespace
} // namespace troupe::hyperloglog_bytes_test
