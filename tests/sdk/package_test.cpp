#include "sdk/fixture.hpp"

#include <thread>

namespace troupe {
namespace {

using namespace std::chrono_literals;

/// Unlike `child_process::wait`, it has no timeout, since a build can be slow.
void run_build_step(const std::vector<std::string>& argv) {
  child_process program{argv};
  while (program.is_running())
    std::this_thread::sleep_for(50ms);
  INFO(program.output());
  REQUIRE(program.wait() == 0);
}

void check_first_job(const std::string& program) {
  sdk_fixture fixture;
  fixture.client.call("QUEUE.CONFIG", "mail", "BACKOFF", 0, 0);
  child_process example{{"env", "TROUPE_URL=" + get_url(fixture.server), program}};
  CHECK(example.wait() == 0);
  CHECK_THAT(example.output(), contains("welcome Ada\n") && contains("the mail server is down"));
  CHECK(fixture.mail.list("done").jobs.at(0).attempts == 2);
}

void check_example_project(const temporary_directory& test_directory,
                           std::vector<std::string> cmake_args) {
  const std::string project = test_directory.path() / "project";
  const std::string build = test_directory.path() / "build";
  std::filesystem::copy(get_source_path("clients/cpp/example"), project);
  cmake_args.insert(cmake_args.begin(), {"cmake", "-S", project, "-B", build});
  run_build_step(cmake_args);
  run_build_step({"cmake", "--build", build});
  check_first_job(build + "/first_job");
}

TEST_CASE("the C++ example runs a job that fails once", "[sdk]") {
  check_first_job(get_built_program_path("first-job"));
}

TEST_CASE("the README of the C++ client shows the example verbatim", "[sdk]") {
  CHECK_THAT(read_file_contents(get_source_path("clients/cpp/README.md")),
             contains(read_file_contents(get_source_path("clients/cpp/example/first_job.cpp"))));
}

TEST_CASE("the installed C++ package can be moved, and runs a job", "[.package]") {
  const temporary_directory test_directory;
  run_build_step({"cmake", "--install", get_built_program_path("."), "--component", "sdk",
                  "--prefix", test_directory.path() / "first"});
  std::filesystem::rename(test_directory.path() / "first", test_directory.path() / "moved");
  check_example_project(test_directory,
                        {"-DCMAKE_PREFIX_PATH=" + (test_directory.path() / "moved").string()});
}

TEST_CASE("the C++ package builds from a git URL without the server, and runs a job",
          "[.package]") {
  const temporary_directory test_directory;
  const auto repository = test_directory.path() / "troupe";
  std::filesystem::create_directories(repository / "clients");
  std::filesystem::copy(get_source_path("clients/cpp"), repository / "clients/cpp",
                        std::filesystem::copy_options::recursive);
  run_build_step({"git", "init", "--initial-branch", "main", repository});
  run_build_step({"git", "-C", repository, "add", "."});
  run_build_step({"git", "-C", repository, "-c", "user.name=Test", "-c",
                  "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit",
                  "--message", "Add the client"});
  check_example_project(test_directory,
                        {"-DTROUPE_GIT=file://" + repository.string(), "-DCMAKE_UNITY_BUILD=ON",
                         "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"});
}

} // namespace
} // namespace troupe
