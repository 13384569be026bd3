#pragma once

#include "store/command/command_table.hpp"

// Each function returns one family of commands, defined in a subdirectory of this directory.

namespace troupe {

using command_list = std::span<const command_spec>;

command_list get_string_commands();
command_list get_subsequence_commands();
command_list get_bitmap_commands();
command_list get_bitfield_commands();
command_list get_hyperloglog_commands();
command_list get_key_commands();
command_list get_expiry_commands();
command_list get_payload_commands();
command_list get_object_commands();
command_list get_sorting_commands();
command_list get_list_commands();
command_list get_list_pop_commands();
command_list get_hash_commands();
command_list get_hash_expiry_commands();
command_list get_set_commands();
command_list get_set_combine_commands();
command_list get_zset_commands();
command_list get_zset_range_commands();
command_list get_zset_pop_commands();
command_list get_zset_combine_commands();
command_list get_geo_commands();
command_list get_geo_search_commands();
command_list get_stream_commands();
command_list get_stream_read_commands();
command_list get_stream_group_commands();
command_list get_stream_pending_commands();
command_list get_stream_info_commands();
command_list get_job_commands();
command_list get_job_worker_commands();
command_list get_queue_commands();
command_list get_queue_report_commands();
command_list get_cron_commands();
command_list get_pubsub_commands();
command_list get_transaction_commands();
command_list get_script_commands();
command_list get_function_commands();
command_list get_handshake_commands();
command_list get_client_commands();
command_list get_client_caching_commands();
command_list get_actor_commands();
command_list get_administration_commands();
command_list get_user_commands();
command_list get_saving_commands();
command_list get_backup_commands();
command_list get_replication_commands();
command_list get_sentinel_commands();
command_list get_cluster_commands();
command_list get_memory_commands();
command_list get_info_commands();
command_list get_slowlog_commands();
command_list get_latency_commands();
command_list get_introspection_commands();

/// Returns the table of all command families.
const command_table& get_all_commands();

} // namespace troupe
