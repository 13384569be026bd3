#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe::geo_test {

namespace {

struct geo_fixture {
  test_server server;
  test_client client = server.connect();
};

} // namespace

TEST_CASE_METHOD(geo_fixture, "geo commands add, measure and search locations", "[geo]") {
  check_replies(
      client,
      {{"GEOADD k 13.361389 38.115556 Palermo 15.087269 37.502669 Catania", "2"},
       {"GEOADD k NX CH 0 0 Palermo", "0"},
       {"GEOADD k 1 1 new 1 86 pole", "-ERR invalid longitude,latitude pair 1.000000,86.000000"},
       {"GEODIST k Palermo Catania km", R"("166.2742")"},
       {"GEOHASH k Palermo new", R"(["sqc8b49rny0", nil])"},
       {"GEOPOS k Palermo", R"([["13.36138933897018433", "38.11555639549629859"]])"},
       {"GEOSEARCH k FROMLONLAT 15 37 BYRADIUS 200 km ASC WITHDIST",
        R"([["Catania", "56.4413"], ["Palermo", "190.4424"]])"},
       {"GEOSEARCH k FROMMEMBER Palermo BYBOX 400 100 km", R"(["Palermo"])"},
       {"GEORADIUS k 15 37 200 km DESC COUNT 1 STORE far", "1"},
       {"ZRANGE far 0 -1", R"(["Palermo"])"},
       {"GEOSEARCHSTORE far k FROMLONLAT 0 0 BYRADIUS 1 m", "0"},
       {"EXISTS far", "0"},
       {"GEORADIUS_RO k 15 37 200 km STORE far", "-ERR syntax error"},
       {"GEOADD edge 179.99 0 east -179.99 0 west", "2"},
       {"GEORADIUSBYMEMBER edge east 3 km ASC", R"(["east", "west"])"},
       {"ZADD edge -inf low inf high", "2"},
       {"GEORADIUSBYMEMBER edge high inf km ASC COUNT 1", R"(["east"])"}});
}

} // namespace troupe::geo_test
