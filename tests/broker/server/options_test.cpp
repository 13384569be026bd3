#include "broker/config/options.hpp"
#include "support/catch.hpp"
#include "support/test_server.hpp"

namespace troupe::options_test {

TEST_CASE("by default the server listens on 127.0.0.1:6379", "[options]") {
  CHECK(find_option("bind")->value.get({}) == "127.0.0.1");
  CHECK(find_option("PORT")->value.get({}) == "6379");
}

TEST_CASE("every option accepts the value that it reports", "[options]") {
  for (const option& spec : get_all_options()) {
    CAPTURE(spec.name);
    options settings;
    CHECK(set_option(settings, spec.name, spec.value.get({})));
    CHECK(spec.value.get(settings) == spec.value.get({}));
  }
}

TEST_CASE("listening beyond loopback needs a password or protected-mode no", "[options]") {
  options settings;
  REQUIRE(set_option(settings, "bind", "localhost -::1 127.0.0.2"));
  CHECK(check_safety(settings, settings.password.empty()));
  REQUIRE(set_option(settings, "bind", GENERATE("*", "::*", "0.0.0.0", "127.0.0.1 -192.0.2.1")));
  const auto result = check_safety(settings, settings.password.empty());
  REQUIRE_FALSE(result);
  CHECK_THAT(std::string{result.error().message()}, contains("--requirepass"));
  SECTION("with a password") {
    REQUIRE(set_option(settings, "requirepass", "secret"));
  }
  SECTION("without protection") {
    REQUIRE(set_option(settings, "protected-mode", "no"));
  }
  CHECK(check_safety(settings, settings.password.empty()));
}

TEST_CASE("CONFIG SET changes all of its options or none", "[options]") {
  test_server server;
  auto client = server.connect();
  CHECK(client("CONFIG SET timeout 5 MAXCLIENTS 9") == "OK");
  CHECK_THAT(client("CONFIG SET timeout 6 maxclients 0"), contains("'maxclients'"));
  CHECK_THAT(client("CONFIG SET timeout 6 databases 1"), contains("immutable"));
  CHECK_THAT(client("CONFIG SET timeout 6 timeout 7"), contains("duplicate"));
  CHECK_THAT(client("CONFIG SET timeout 6 nonsense 7"), contains("Unknown option"));
  CHECK(client("CONFIG GET timeout maxcl*") == R"(["maxclients", "9", "timeout", "5"])");
}

} // namespace troupe::options_test
