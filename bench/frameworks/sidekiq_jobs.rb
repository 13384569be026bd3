# sidekiq_jobs.rb PORT JOBS: adds and processes the jobs, and prints the elapsed seconds.

require "benchmark"
require "set"
require "sidekiq/cli" # Makes this process a Sidekiq server.
require "sidekiq/launcher"

BATCH_SIZE = 1000
THREAD_COUNT = 10
PORT, JOB_COUNT = ARGV.map { |argument| Integer(argument) }
FINISHED = Thread::Queue.new

class Mail
  include Sidekiq::Worker

  def perform(user) = FINISHED.push(user)
end

Redis.silence_deprecations = true
Redis.sadd_returns_boolean = true
Sidekiq.logger.level = :error
Sidekiq.options.merge!(queues: ["default"], concurrency: THREAD_COUNT)
Sidekiq.redis = {url: "redis://127.0.0.1:#{PORT}"}
Sidekiq.error_handlers.replace([proc { |error| warn error.message; exit!(1) }])

seconds = Benchmark.realtime do
  JOB_COUNT.times.each_slice(BATCH_SIZE) do |users|
    Sidekiq::Client.push_bulk("class" => Mail, "args" => users.zip)
  end
  Sidekiq::Launcher.new(Sidekiq.options).run
  finished = Set.new
  finished << FINISHED.pop until finished.size == JOB_COUNT
end
puts seconds
$stdout.flush
exit!(0) # A graceful shutdown would wait for every idle thread's BRPOP.
