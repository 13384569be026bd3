#include "broker/commands/families.hpp"

namespace troupe {

namespace {

struct builtin_command_table : command_table {
  builtin_command_table() {
    register_family({"generic", category::keyspace}, get_key_commands());
    register_family({"generic", category::keyspace}, get_expiry_commands());
    register_family({"generic", category::keyspace}, get_payload_commands());
    register_family({"generic", category::keyspace}, get_object_commands());
    register_family({"generic", category::keyspace}, get_sorting_commands());
    register_family({"string", category::string}, get_string_commands());
    register_family({"string", category::string}, get_subsequence_commands());
    register_family({"bitmap", category::bitmap}, get_bitmap_commands());
    register_family({"bitmap", category::bitmap}, get_bitfield_commands());
    register_family({"hyperloglog", category::hyperloglog}, get_hyperloglog_commands());
    register_family({"list", category::list}, get_list_commands());
    register_family({"list", category::list}, get_list_pop_commands());
    register_family({"hash", category::hash}, get_hash_commands());
    register_family({"hash", category::hash}, get_hash_expiry_commands());
    register_family({"set", category::set}, get_set_commands());
    register_family({"set", category::set}, get_set_combine_commands());
    register_family({"sorted-set", category::sorted_set}, get_zset_commands());
    register_family({"sorted-set", category::sorted_set}, get_zset_range_commands());
    register_family({"sorted-set", category::sorted_set}, get_zset_pop_commands());
    register_family({"sorted-set", category::sorted_set}, get_zset_combine_commands());
    register_family({"geo", category::geo}, get_geo_commands());
    register_family({"geo", category::geo}, get_geo_search_commands());
    register_family({"stream", category::stream}, get_stream_commands());
    register_family({"stream", category::stream}, get_stream_read_commands());
    register_family({"stream", category::stream}, get_stream_group_commands());
    register_family({"stream", category::stream}, get_stream_pending_commands());
    register_family({"stream", category::stream}, get_stream_info_commands());
    register_family({"queue", category::queue}, get_job_commands());
    register_family({"queue", category::queue}, get_job_worker_commands());
    register_family({"queue", category::queue}, get_queue_commands());
    register_family({"queue", category::queue}, get_queue_report_commands());
    register_family({"queue", category::queue}, get_cron_commands());
    register_family({"pubsub", category::pubsub}, get_pubsub_commands());
    register_family({"transactions", category::transaction}, get_transaction_commands());
    register_family({"scripting", category::scripting}, get_script_commands());
    register_family({"scripting", category::scripting}, get_function_commands());
    register_family({"connection", category::connection}, get_handshake_commands());
    register_family({"connection", category::connection}, get_client_commands());
    register_family({"connection", category::connection}, get_client_caching_commands());
    register_family({"server"}, get_actor_commands());
    register_family({"server"}, get_administration_commands());
    register_family({"server"}, get_user_commands());
    register_family({"server"}, get_saving_commands());
    register_family({"server"}, get_backup_commands());
    register_family({"server"}, get_replication_commands());
    register_family({"cluster"}, get_cluster_commands());
    register_family({"sentinel"}, get_sentinel_commands());
    register_family({"server"}, get_memory_commands());
    register_family({"server"}, get_info_commands());
    register_family({"server"}, get_slowlog_commands());
    register_family({"server"}, get_latency_commands());
    register_family({"server", category::connection}, get_introspection_commands());
  }
};

} // namespace

const command_table& get_all_commands() {
  static const builtin_command_table table;
  return table;
}

} // namespace troupe
