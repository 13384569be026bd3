#include <troupe/sdk.hpp>

#include <iostream>

int main() {
  troupe::sdk::client client; // TROUPE_URL, or 127.0.0.1:6379
  troupe::sdk::queue{client, "mail"}.add("Ada");
  const auto send = [](troupe::sdk::job& job) {
    if (job.attempt == 1)
      throw std::runtime_error{"the mail server is down"}; // The job is retried.
    std::cout << "welcome " << job.payload << '\n';
  };
  troupe::sdk::worker{client, {"mail"}, send, {.max_jobs = 2}}.run();
}
