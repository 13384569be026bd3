#include "actors/handles/messages.hpp"
#include "broker/app/server.hpp"
#include "broker/embedding/embedded_keyspace.hpp"
#include "support/catch.hpp"
#include "support/temporary_directory.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/send.hpp>

#include <future>

namespace troupe::handles_test {

namespace {

using namespace std::chrono_literals;

/// A server, and a CAF actor on the test's thread that talks to its actors.
struct handle_fixture {
  /// The directory's answer: a handle, or null if it gave an error.
  template <class... Request>
  caf::actor request_handle(const Request&... request) {
    caf::actor found;
    self->request(server.get_server().get_services().keyspace.actors().handle(), test_timeout,
                  request...)
        .receive([&](const caf::actor& handle) { found = handle; },
                 [](const caf::error& reason) { CHECK(reason == caf::sec::invalid_argument); });
    return found;
  }

  caf::actor get_key_handle(const std::string& name, std::uint32_t db = 0) {
    return request_handle(key_atom::value, db, name);
  }

  /// The reply's text or number, or "down" if the actor has ended.
  std::string send_command(const caf::actor& handle, const test_command& command) {
    std::string reply_text;
    self->request(handle, test_timeout, command.args)
        .receive(
            [&](const reply_value& reply) {
              const bool is_number = reply.form == reply_value::kind::integer;
              reply_text = is_number ? std::to_string(reply.integer) : reply.text;
            },
            [&](const caf::error& reason) {
              reply_text = reason == caf::sec::request_receiver_down ? "down" : to_string(reason);
            });
    return reply_text;
  }

  /// Why a monitored actor ended.
  caf::error wait_for_exit(const caf::actor& handle) {
    caf::error reason;
    self->receive(
        [&](const caf::down_msg& down) {
          CHECK(down.source == handle.address());
          reason = down.reason;
        },
        caf::after(test_timeout) >> [] { FAIL("the actor did not end"); });
    return reason;
  }

  test_server server;
  test_client client = server.connect();
  caf::scoped_actor self{server.get_server().get_actor_system()};
};

} // namespace

TEST_CASE_METHOD(handle_fixture, "an ordinary CAF actor can request a key and see it go down",
                 "[actors][handle]") {
  client("SET greeting hello");
  const caf::actor handle = get_key_handle("greeting");
  REQUIRE(handle);
  CHECK(client.call("ACTOR INFO greeting").at("id").text == std::to_string(handle.id()));

  auto reply_text = std::make_shared<std::promise<std::string>>();
  auto ending = std::make_shared<std::promise<caf::error>>();
  auto answered = reply_text->get_future();
  auto ended = ending->get_future();
  const auto observer = [=](caf::event_based_actor* ordinary,
                            const caf::actor& key) -> caf::behavior {
    ordinary->monitor(key);
    ordinary->set_down_handler([=](const caf::down_msg& down) {
      ending->set_value(down.reason);
      ordinary->quit();
    });
    ordinary->request(key, test_timeout, command_words{"GET", "greeting"})
        .then([=](const reply_value& reply) { reply_text->set_value(reply.text); });
    ordinary->delayed_send(ordinary, test_timeout, key_atom::value);
    return {[=](key_atom /*timeout_message*/) { ordinary->quit(); }};
  };
  self->spawn(observer, handle);
  REQUIRE(answered.wait_for(test_timeout) == std::future_status::ready);
  CHECK(answered.get() == "hello");

  CHECK(client("DEL greeting") == "1");
  REQUIRE(ended.wait_for(test_timeout) == std::future_status::ready);
  CHECK(ended.get() == caf::none);
  client("SET greeting again");
  CHECK(send_command(handle, "GET greeting") == "down");
  CHECK(send_command(get_key_handle("greeting"), "GET greeting") == "again");
}

TEST_CASE_METHOD(handle_fixture, "a key's actor ends however its value goes", "[actors][handle]") {
  client("RPUSH k item");
  const caf::actor handle = get_key_handle("k");
  self->monitor(handle);
  SECTION("by a command from a client") {
    client(GENERATE("LPOP k", "RENAME k other", "MOVE k 1", "FLUSHALL", "SWAPDB 0 1"));
  }
  SECTION("by a command to its handle, which is still answered") {
    CHECK(send_command(handle, "LPOP k") == "item");
  }
  SECTION("by expiry") {
    client("EXPIRE k 1");
    server.advance(2s);
  }
  CHECK(wait_for_exit(handle) == caf::none);
  CHECK(send_command(handle, "LLEN k") == "down");
}

TEST_CASE_METHOD(handle_fixture, "a handle runs commands on its own key only", "[actors][handle]") {
  client("SELECT 3");
  client("SET n 1");
  CHECK_FALSE(get_key_handle("n"));
  CHECK_FALSE(get_key_handle("n", 16));
  const caf::actor handle = get_key_handle("n", 3);
  CHECK(send_command(handle, "INCRBY n 4") == "5");
  CHECK(client("GET n") == R"("5")");
  CHECK_THAT(send_command(handle, "LPOP n"), starts_with("WRONGTYPE"));
  CHECK_THAT(send_command(handle, "SET other 1"), contains("not for the actor"));
  CHECK_THAT(send_command(handle, "WATCH n"), contains("needs a connection"));
  CHECK_THAT(send_command(handle, "GET"), contains("wrong number of arguments"));
  CHECK_THAT(send_command(handle, command_words{}), contains("empty"));
}

TEST_CASE_METHOD(handle_fixture, "the directory takes any command, even one that blocks",
                 "[actors][handle]") {
  const caf::actor directory = server.get_server().get_services().keyspace.actors().handle();
  CHECK(send_command(directory, "SET k v") == "OK");
  CHECK(send_command(directory, "SELECT 1") == "OK");
  CHECK(send_command(directory, "GET k") == "v");

  std::optional<caf::scoped_actor> waiter{std::in_place, server.get_server().get_actor_system()};
  (*waiter)->send(directory, std::uint32_t{0},
                  command_words{"BLMOVE", "a", "b", "LEFT", "LEFT", "0"});
  server.wait_until_blocked(1);
  SECTION("it is served") {
    CHECK(client("RPUSH a x") == "1");
    (*waiter)->receive([](const reply_value& reply) { CHECK(reply.text == "x"); },
                       caf::after(test_timeout) >> [] { FAIL("no reply"); });
  }
  SECTION("an actor that has ended takes nothing") {
    waiter.reset();
    CHECK(client("RPUSH a x") == "1");
    CHECK(client("LLEN a") == "1");
  }
}

TEST_CASE_METHOD(handle_fixture,
                 "an actor receives a channel's messages until it unsubscribes or ends",
                 "[actors][handle]") {
  const std::string news = "news";
  CHECK(send_command(request_handle(subscribe_atom::value, news), "PUBLISH news hello") == "1");
  self->receive([](message_atom, const std::string& channel,
                   const std::string& payload) { CHECK(channel + " " + payload == "news hello"); },
                caf::after(test_timeout) >> [] { FAIL("no message"); });
  const caf::actor directory = server.get_server().get_services().keyspace.actors().handle();
  const auto await_listeners = [&](std::string_view count) {
    wait_until("the listeners to change", [&] { return client("PUBLISH news x") == count; });
  };
  self->send(directory, unsubscribe_atom::value, news);
  await_listeners("0");
  {
    const caf::scoped_actor brief{server.get_server().get_actor_system()};
    brief->send(directory, subscribe_atom::value, news);
    await_listeners("1");
  }
  await_listeners("0");
}

TEST_CASE_METHOD(handle_fixture, "handles reach blocked clients and subscribers",
                 "[actors][handle]") {
  client.send("BLPOP jobs 0");
  server.wait_until_blocked(1);
  CHECK(send_command(get_key_handle("jobs"), "RPUSH jobs first") == "1");
  CHECK(client.read() == R"(["jobs", "first"])");

  CHECK_FALSE(request_handle(channel_atom::value, std::string{"news"}));
  client("SUBSCRIBE news");
  const caf::actor channel = request_handle(channel_atom::value, std::string{"news"});
  self->monitor(channel);
  CHECK(send_command(channel, "PUBLISH news hi") == "1");
  CHECK(client.read() == R"(["message", "news", "hi"])");
  client.close();
  CHECK(wait_for_exit(channel) == caf::none);
}

TEST_CASE_METHOD(handle_fixture, "an actor's write waits for the end of CLIENT PAUSE",
                 "[actors][handle]") {
  const caf::actor directory = server.get_server().get_services().keyspace.actors().handle();
  client("CLIENT PAUSE 1000 WRITE");
  self->send(directory, command_words{"SET", "k", "v"});
  CHECK_FALSE(get_key_handle("k"));
  server.advance(1s);
  CHECK(send_command(directory, "GET k") == "v");
}

TEST_CASE("every write that an embedded keyspace acknowledges while it closes is kept",
          "[actors][handle]") {
  const temporary_directory data_directory;
  const std::vector<embedded_keyspace::setting> settings{
      {"dir", data_directory.path()}, {"appendonly", GENERATE("yes", "no")}, {"save", "3600 1"}};
  const actor_runtime runtime;
  const auto increment = [&](const caf::actor& directory) {
    std::int64_t value = 0;
    caf::scoped_actor{runtime.system()}
        ->request(directory, test_timeout, command_words{"INCR", "n"})
        .receive([&](const reply_value& reply) { value = reply.integer; },
                 [](const caf::error& /*cause*/) {});
    return value;
  };
  embedded_keyspace keyspace{runtime.system(), settings};
  std::atomic<std::int64_t> acknowledged = 0;
  std::jthread writer{[&] {
    while (const std::int64_t value = increment(keyspace.directory()))
      acknowledged = value;
  }};
  wait_until("some writes", [&] { return acknowledged > 10; });
  keyspace.close();
  writer.join();
  CHECK(increment(embedded_keyspace{runtime.system(), settings}.directory()) > acknowledged);
}

TEST_CASE_METHOD(handle_fixture, "an exit message restarts a key over its value",
                 "[actors][handle]") {
  client("SET k kept");
  const caf::actor handle = get_key_handle("k");
  self->monitor(handle);
  caf::anon_send_exit(handle, caf::exit_reason::kill);
  CHECK(wait_for_exit(handle) == caf::exit_reason::kill);
  CHECK(send_command(handle, "GET k") == "down");
  CHECK(get_key_handle("k").id() != handle.id());
  CHECK(send_command(get_key_handle("k"), "GET k") == "kept");
  CHECK(client.call("ACTOR INFO k").at("restarts").integer() == 1);
}

TEST_CASE_METHOD(handle_fixture, "a key stays live while its handle is held", "[actors][handle]") {
  client("SET k v");
  caf::actor handle = get_key_handle("k");
  server.advance(1min);
  CHECK(send_command(handle, "GET k") == "v");
  if (server.get_server().get_services().settings.passivate) {
    handle = nullptr;
    wait_until("the key to rest", [&] {
      server.advance(1min);
      return client.call("ACTOR INFO k").at("state").text == "resting";
    });
  }
}

} // namespace troupe::handles_test
