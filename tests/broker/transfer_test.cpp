#include "store/rdb/dump_file.hpp"
#include "support/catch.hpp"
#include "support/sample_data.hpp"
#include "support/server_process.hpp"

#include <random>

namespace troupe::transfer_test {
namespace {

using namespace std::literals;
namespace fs = std::filesystem;

/// Runs troupe-server until it exits, and returns its output.
std::string run_program(int expected_status, std::vector<std::string> args) {
  args.insert(args.begin(), get_troupe_binary());
  child_process program{args};
  const int status = program.wait();
  INFO(program.output());
  CHECK(status == expected_status);
  return program.output();
}

/// A dump without a checksum, as Redis writes with `rdbchecksum no`.
std::string make_dump(const std::string& items) {
  return "REDIS0014" + items + "\xff" + std::string(8, '\0');
}

struct transfer_fixture {
  std::string import(int expected_status, const std::string& bytes) const {
    std::ofstream{dump} << bytes;
    return run_program(expected_status, {"import", dump, "--dir", dir});
  }

  temporary_directory directory;
  std::string dump = directory.path() / "dump.rdb";
  std::string dir = directory.path() / "data";
};

TEST_CASE_METHOD(transfer_fixture, "dumps of Redis and Valkey are imported whole", "[import]") {
  const std::string name =
      GENERATE("redis-6.2", "redis-7.0", "redis-7.4", "redis-8.8", "valkey-9.1");
  INFO(name);
  const server_process reference;
  auto client = reference.connect();
  run_fixture(client, "commands.txt");
  if (name >= "redis-7.4")
    run_fixture(client, "field-expiry.txt");

  CHECK_THAT(import(0, read_file_contents(get_fixture_path(name + ".rdb"))),
             contains("Imported 26 keys"));
  const server_process imported{{"--dir", dir}};
  CHECK(find_first_difference(reference.connect(), imported.connect()) == "");
  if (name >= "redis-7.0") {
    CHECK(imported.connect()("FCALL hello 0") == R"("hi")");
    CHECK(imported.connect()("XINFO GROUPS stream") == client("XINFO GROUPS stream"));
  } else { // That version stores no entries-read counts, so the import derives them.
    CHECK_THAT(imported.connect()("XINFO GROUPS stream"), !contains("nil"));
  }
}

TEST_CASE_METHOD(transfer_fixture, "an invalid dump is reported by name, and nothing is written",
                 "[import]") {
  const std::string valid_dump = read_file_contents(get_fixture_path("redis-7.4.rdb"));
  std::string altered = valid_dump;
  altered[altered.find("two words")] = 'T';
  const std::pair<std::string, const char*> cases[] = {
      {"", "it is empty"},
      {"bind 127.0.0.1\n", "not a dump"},
      {"REDIS0042\xff", "RDB version 42"},
      {altered, "checksum is wrong"},
      {valid_dump.substr(0, valid_dump.size() / 2), "cut short"},
      {"*1\r\n$4\r\nPING\r\n", "run SAVE"},
      {valid_dump + "*1\r\n$4\r\nPING\r\n", "run SAVE"},
      {make_dump("\x07\x01j\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03"),
       "key 'j' of database 0: it is of the module type ReJSON-RL"},
      {make_dump("\0\x01k\x01v\0\x01k\x01w"s), "appears twice"},
      {make_dump("\xfe\x10"), "--databases"},
      {make_dump("\xf5\x10#!js name=other\n"), "Engine 'js' not found"},
  };
  for (const auto& [bytes, expected_error] : cases)
    CHECK_THAT(import(1, bytes), contains(expected_error) && contains(dump));
  CHECK_THAT(run_program(1, {"import", dump + "x", "--dir", dir}), contains("No such file"));
  CHECK_FALSE(fs::exists(dir));
}

TEST_CASE_METHOD(transfer_fixture, "import reports the data that it skips", "[import]") {
  const std::string module_state = "\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03\x02\x01\x05\x01x\0"s;
  const std::string expired = "\xfc\x01\0\0\0\0\0\0\0\0\x01x\x01v"s;
  CHECK_THAT(import(0, make_dump(module_state + expired + "\0\x01k\x01v"s)),
             contains("Imported 1 keys") && contains("1 keys had expired") &&
                 contains("state of module ReJSON-RL"));
}

TEST_CASE_METHOD(transfer_fixture,
                 "a Redis data directory is not served as empty, and can be reused after import",
                 "[import]") {
  dir = directory.path();
  dump = directory.path() / GENERATE("dump.rdb", "named-otherwise");
  const std::string bytes = make_dump("\0\x01k\x01v"s);
  const fs::path log = directory.path() / GENERATE("appendonly.aof", "appendonlydir/a.1.incr.aof");
  fs::create_directories(log.parent_path());
  std::ofstream{log} << "*1\r\n$4\r\nPING\r\n";
  const std::vector<std::string> start{"--dir", dir, "--port", "0"};
  CHECK_THAT(run_program(1, start), contains("run SAVE on Redis"));

  std::ofstream{dump} << bytes;
  fs::last_write_time(log, fs::last_write_time(dump) - 1h);
  CHECK_THAT(run_program(1, start),
             contains(fmt::format("troupe-server import {} --dir {}", dump, dir)) &&
                 !contains("SAVE"));
  fs::last_write_time(log, fs::last_write_time(dump) + 1h);
  CHECK_THAT(import(1, bytes), contains(log.string() + " is newer") && contains("--force"));
  run_program(0, {"import", dump, "--dir", dir, "--force"});
  CHECK_THAT(import(1, bytes), contains("already holds Troupe's data"));

  for (const char* length : {"2", "3"}) {
    std::vector<std::string> flags{"--dir", dir, "--appendonly", "yes"};
    if (!dump.ends_with("dump.rdb"))
      flags.insert(flags.end(), {"--dbfilename", fs::path{dump}.filename()});
    const server_process server{flags};
    CHECK(server.connect()("APPEND k w") == length);
    CHECK(server.connect()("SAVE") == "OK");
    CHECK(fs::equivalent(dump, directory.path() / "snapshot"));
  }
  CHECK(read_file_contents(dump + ".old") == bytes);
  CHECK_THAT(run_program(1, {"import", dump, "--dir", dir + "/other"}),
             contains("needs no import"));
  CHECK(fs::exists(log));
}

TEST_CASE_METHOD(transfer_fixture, "export omits job queues only with --force", "[export]") {
  CHECK_THAT(run_program(1, {"export", dump, "--dir", dir}), contains("holds no data"));
  const server_process reference;
  auto expected = reference.connect();
  run_fixture(expected, "commands.txt");
  {
    const server_process server{{"--dir", dir, "--appendonly", "yes"}};
    auto client = server.connect();
    run_fixture(client, "commands.txt");
    run_fixture(client, "field-expiry.txt");
    client({"FUNCTION", "LOAD", read_file_contents(get_fixture_path("library.lua"))});
    client("JOB.ADD mail hello");
    CHECK_THAT(run_program(1, {"export", dump, "--dir", dir}), contains("another server"));
  }
  const auto [reader, header, expected_message] =
      GENERATE(table<std::string, std::string, std::string>(
          {{"", "REDIS0012", "use --for"},
           {"redis-7.0", "REDIS0010", "fields are left out (2 times)"},
           {"Valkey-9", "VALKEY080", "for Valkey 9"}}));
  std::vector<std::string> args{"export", dump, "--dir", dir};
  if (!reader.empty())
    args.push_back("--for=" + reader);
  if (reader != "redis-7.0")
    run_fixture(expected, "field-expiry.txt");
  CHECK_THAT(run_program(1, args), contains("job queue 'mail'") && contains("--force"));
  CHECK_FALSE(fs::exists(dump));
  args.emplace_back("--force");
  CHECK_THAT(run_program(0, args), contains("job queue 'mail'") && contains(expected_message));
  CHECK_THAT(read_file_contents(dump), starts_with(header));
  CHECK_THAT(run_program(1, args), contains("exists already"));

  run_program(0, {"import", dump, "--dir", dir + "2"});
  const server_process imported{{"--dir", dir + "2"}};
  CHECK(find_first_difference(reference.connect(), imported.connect()) == "");
  CHECK(imported.connect()("FCALL hello 0") == R"("hi")");
}

/// Holds what is written in memory.
struct memory_file final : file {
  std::expected<std::uint64_t, error> size() override { return bytes.size(); }
  std::expected<void, error> read(std::uint64_t, std::span<char>) override {
    return error{"write only"};
  }
  std::expected<void, error> write(std::uint64_t,
                                   std::span<const std::string_view> pieces) override {
    bytes += pieces[0];
    return {};
  }
  std::expected<void, error> truncate(std::uint64_t size) override {
    bytes.resize(size);
    return {};
  }
  std::expected<void, error> sync() override { return {}; }

  std::string bytes;
};

TEST_CASE("a mutated dump yields an error or valid data", "[import]") {
  const std::string name = GENERATE("redis-6.2.rdb", "redis-8.8.rdb", "valkey-9.1.rdb");
  std::string original = read_file_contents(get_fixture_path(name));
  std::fill(original.end() - 8, original.end(), '\0');
  std::mt19937_64 random{get_test_seed()};
  key_observer null_observer;
  const auto load = [](const std::string& bytes, dataset& data) {
    return rdb::load_file(
        bytes, data, [](std::size_t size) { return size < 64 << 20; }, [](auto) {});
  };
  std::array<int, 2> results{};
  for (int round = 0; round < 120; ++round) {
    INFO(name << ", seed " << get_test_seed() << ", round " << round);
    std::string bytes = original;
    bytes[random() % bytes.size()] += static_cast<char>(round % 2 == 0 ? random() : 1);
    dataset data{null_observer, 4, 0};
    const bool is_loaded = static_cast<bool>(load(bytes, data));
    if (++results[is_loaded ? 1 : 0]; !is_loaded)
      continue;
    memory_file written;
    REQUIRE(rdb::write_file(data, rdb::version::redis_7_4, written, [](auto) {}));
    dataset reloaded{null_observer, 4, 0};
    REQUIRE(load(written.bytes, reloaded));
    CHECK(reloaded.key_count() == data.key_count());
  }
  CHECK(std::ranges::min(results) > 0);
}

} // namespace
} // namespace troupe::transfer_test
