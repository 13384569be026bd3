// A CAF application with a keyspace inside it and no socket. It counts visits in a key, publishes
// them on a channel, and runs a job. Usage: embedded-keyspace DATA_DIRECTORY

#include "broker/embedding/embedded_keyspace.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/scoped_actor.hpp>

#include <iostream>

namespace {

using troupe::command_words;
using troupe::reply_value;

/// Sends a request and waits for its response.
template <class Response, class... Request>
Response send_request(caf::scoped_actor& self, const caf::actor& receiver,
                      const Request&... request) {
  Response response;
  self->request(receiver, caf::infinite, request...)
      .receive(
          [&](Response& received) { response = std::move(received); },
          [&](const caf::error& error) { throw std::runtime_error{self->system().render(error)}; });
  return response;
}

void run_example(caf::actor_system& system, const std::string& data_directory) {
  const troupe::embedded_keyspace keyspace{system, {{"dir", data_directory}}};
  const caf::actor& directory = keyspace.directory();
  caf::scoped_actor self{system};
  const auto run_command = [&](const caf::actor& receiver, const command_words& args) {
    return send_request<reply_value>(self, receiver, args);
  };

  // The keyspace directory accepts any command. Each existing key has its own actor.
  run_command(directory, {"SET", "visits", "0", "NX"});
  const auto visits =
      send_request<caf::actor>(self, directory, troupe::key_atom::value, 0U, std::string{"visits"});
  const std::string count = std::to_string(run_command(visits, {"INCR", "visits"}).integer);

  // Subscribing returns the channel's actor. Published messages are then sent to `self`.
  const auto news =
      send_request<caf::actor>(self, directory, troupe::subscribe_atom::value, std::string{"news"});
  run_command(news, {"PUBLISH", "news", "visit " + count});
  self->receive([](troupe::message_atom, const std::string& channel, const std::string& payload) {
    std::cout << channel << ": " << payload << '\n';
  });

  run_command(directory, {"JOB.ADD", "mail", "welcome visitor " + count});
  const auto job =
      run_command(directory, {"JOB.TAKE", "BLOCK", "0", "QUEUES", "mail"}).elements.at(0).elements;
  std::cout << "job: " << job[4].text << '\n';
  std::cout << run_command(directory,
                           {"JOB.ACK", "mail", job[1].text, std::to_string(job[2].integer)})
                   .text
            << '\n';
}

} // namespace

int main(int argc, char** argv) try {
  caf::actor_system_config config;
  caf::actor_system system{config};
  run_example(system, argc > 1 ? argv[1] : "troupe-data");
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
