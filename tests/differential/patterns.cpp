#include "differential/patterns.hpp"

namespace troupe {

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a long pattern takes several lines.
const std::vector<std::string_view> common_patterns{
    // Strings
    "( GET | GETDEL | STRLEN | INCR | DECR ) $string",
    "( SET | SETNX | GETSET | APPEND ) $string $value",
    "SET $string $value [ NX | XX ] [ GET ] [ EX $seconds | PX $millis | KEEPTTL ]",
    "SET $string $value [ GET ] ( EXAT $unix_seconds | PXAT $unix_millis ) [ NX | XX ]",
    // Redis counts a key that was created already expired until it is accessed.
    "! SET $string $value ( EXAT | PXAT ) 1 ; EXISTS $same",
    "! SET $string $value ( NX XX | EX 9000 PX 9000 | KEEPTTL EX 9000 | PERSIST )",
    "( SETEX $string $seconds | PSETEX $string $millis ) $value",
    "GETEX $string [ EX $seconds | PX $millis | EXAT $unix_seconds | PXAT $unix_millis | PERSIST ]",
    "! GETEX $string ( EXAT 1 | PXAT 1 | EX 9000 PERSIST | KEEPTTL )",
    "( INCRBY | DECRBY ) $string $increment",
    "INCRBYFLOAT $string $float",
    "( GETRANGE | SUBSTR ) $string $index $index",
    "SETRANGE $string $offset $value",
    "MGET { $string }",
    "( MSET | MSETNX ) { $string $value }",
    "LCS $string $string [ LEN | IDX [ MINMATCHLEN $signed_count ] [ WITHMATCHLEN ] ]",
    "MSET string:0 $prose string:1 $prose ; LCS string:0 string:1 [ IDX WITHMATCHLEN ]",
    "! LCS $string $string LEN IDX",

    // Bitmaps. Distant bits make them sparse, and filling them makes them dense again.
    "SETBIT $bits $bit_offset $bit",
    "SETBIT $bits $bit_offset 1 ; SETBIT $same $bit_offset 1 ; BITCOUNT $same",
    "GETBIT $bits $bit_offset",
    "BITCOUNT $bits [ $bit_index $bit_index [ BYTE | BIT ] ]",
    "BITPOS $bits $bit [ $bit_index [ $bit_index [ BYTE | BIT ] ] ]",
    "BITOP ( AND | OR | XOR ) $bits { $bits | $bits | $string }",
    "BITOP NOT $bits $bits",
    "( SET $bits $value | APPEND $bits $value | SETRANGE $bits $offset $value | DEL $bits )",
    "( GETRANGE $bits $bit_index $bit_index | STRLEN $bits | INCR $bits | INCRBYFLOAT $bits 1 )",
    "BITFIELD $bits { [ OVERFLOW $overflow ] ( SET | INCRBY ) $field $field_offset $operand }",
    "BITFIELD $bits SET $field 5 $operand OVERFLOW FAIL INCRBY $field 5 $operand GET $field 3",
    "( BITFIELD | BITFIELD_RO ) $bits [ { GET $field $field_offset } ]",
    "! BITFIELD_RO $bits SET u8 0 1",

    // HyperLogLogs, which are also compared as strings
    "PFADD $sketch [ *{ $member } ]",
    "PFADD $sketch *{ $element $element $element }",
    "PFCOUNT { $sketch }",
    "PFMERGE $sketch [ { $sketch } ]",
    "GET $sketch",

    // Geospatial indexes
    "GEOADD $geo *{ $longitude $latitude $member }",
    "GEOADD $geo [ NX | XX ] [ CH ] { $longitude $latitude $member }",
    "( GEOPOS | GEOHASH ) $geo [ { $member } ]",
    "GEODIST $geo $member $member [ $unit ]",
    "GEOSEARCH $geo ( FROMMEMBER $member | FROMLONLAT $longitude $latitude ) "
    "( BYRADIUS $length $unit | BYBOX $length $length $unit ) [ ASC | DESC ] "
    "[ COUNT $page [ ANY ] ] [ WITHCOORD ] [ WITHDIST ] [ WITHHASH ]",
    "GEOSEARCHSTORE ( $geo $geo | other $geo STOREDIST ) FROMLONLAT $longitude $latitude "
    "( BYRADIUS $length $unit | BYBOX $length $length $unit ) [ DESC ] [ COUNT $page ]",
    "( GEORADIUS | GEORADIUS_RO ) $geo $longitude $latitude $length $unit [ WITHDIST ] [ ASC ]",
    "( GEORADIUSBYMEMBER | GEORADIUSBYMEMBER_RO ) $geo $member $length $unit [ COUNT $page ]",
    "( GEORADIUS $geo $longitude $latitude | GEORADIUSBYMEMBER $geo $member ) $length $unit "
    "( STORE $geo | STOREDIST other ) [ COUNT $page ]",
    "! GEORADIUS $geo 13 38 9 km ( ANY | WITHDIST STORE other | FROMMEMBER a )",
    "! GEOSEARCH $geo ( FROMLONLAT 1 1 ASC ASC ASC | BYBOX 1 1 m ASC | BYBOX 1 1 m BYRADIUS 1 m )",

    // Sorting. Redis compares text only up to a zero byte unless it stores, and $numbers has none.
    "RPUSH $numbers *{ $number }",
    // Reading a score first clears the errno that Redis would report as an invalid weight.
    "ZADD lex:0 XX 0 a ; ( SORT | SORT_RO ) $numbers [ LIMIT $skip $take ] [ ASC | DESC ] [ ALPHA "
    "]",
    "ZADD lex:0 XX 0 a ; SORT ( $numbers | $list | $set | $zset ) [ BY ( string:* | hash:*->a ) ] "
    "[ DESC ] [ LIMIT $skip $take ] [ { GET $lookup } ] [ STORE $list ]",
    "SORT ( $list | $set | $zset ) ALPHA [ DESC ] [ LIMIT $skip $take ] STORE $list",
    "SORT_RO ( $list | $zset ) BY nosort [ DESC ] [ LIMIT $skip $take ] [ GET $lookup ]",
    "SORT $set BY nosort [ DESC ] STORE $list",

    // Lists
    "( LPUSH | RPUSH ) $list *{ $member }",
    "( LPUSH | RPUSH | LPUSHX | RPUSHX ) $list *{ $member }",
    "( LPOP | RPOP ) $list [ $count ]",
    "LLEN $list",
    "LINDEX $list $index",
    // Not $index: Redis truncates this one to 32 bits, and so accepts some that are far out of
    // range.
    "LSET $list $signed_count $member",
    "( LRANGE | LRANGE | LTRIM ) $list $index $index",
    "LINSERT $list ( BEFORE | AFTER ) $member $member",
    "LREM $list $signed_count $member",
    "LPOS $list $member [ RANK $signed_count ] [ COUNT $count ] [ MAXLEN $count ]",
    "RPOPLPUSH $list $list",
    "LMOVE $list $list $side $side",
    "LMPOP #{ $list } $side [ COUNT $count ]",
    "( BLPOP | BRPOP ) { $list } $timeout",
    "( BRPOPLPUSH $list $list | BLMOVE $list $list $side $side ) $timeout",
    "BLMPOP $timeout #{ $list } $side [ COUNT $count ]",

    // Hashes
    "( HSET | HMSET ) $hash *{ $member $value }",
    "HSETNX $hash $member $value",
    "( HGET | HEXISTS | HSTRLEN ) $hash $member",
    "( HMGET | HDEL ) $hash *{ $member }",
    "( HLEN | HKEYS | HVALS | HGETALL ) $hash",
    "HINCRBY $hash $member $increment",
    "HINCRBYFLOAT $hash $member $float",
    "HRANDFIELD $hash [ $signed_count [ WITHVALUES ] ]",
    "HSCAN $hash $cursor [ MATCH $glob ] [ COUNT $page ] [ NOVALUES ]",
    "( HEXPIRE $hash $seconds | HPEXPIRE $hash $millis | HEXPIREAT $hash $unix_seconds | "
    "HPEXPIREAT $hash $unix_millis ) [ NX | XX | GT | LT ] FIELDS #{ $member }",
    "! ( HEXPIRE | HPEXPIRE | HEXPIREAT | HPEXPIREAT ) $hash 0 [ NX | XX | GT | LT ] FIELDS #{ "
    "$member }",
    "( HTTL | HPTTL | HEXPIRETIME | HPEXPIRETIME | HPERSIST ) $hash FIELDS #{ $member }",
    "HSET $hash a 1 b 2 ; HEXPIRE $same $seconds FIELDS 2 a b ; HPEXPIRETIME $same FIELDS 2 a c",

    // Sets
    "SADD $set *{ $member }",
    "( SADD | SREM | SMISMEMBER ) $set *{ $member }",
    "SISMEMBER $set $member",
    "( SCARD | SMEMBERS ) $set",
    "SMOVE $set $set $member",
    "SPOP $set [ $count ]",
    "SRANDMEMBER $set [ $signed_count ]",
    "( SINTER | SUNION | SDIFF ) { $set }",
    "( SINTERSTORE | SUNIONSTORE | SDIFFSTORE ) $set { $set }",
    "SINTERCARD #{ $set } [ LIMIT $count ]",
    "SSCAN $set $cursor [ MATCH $glob ] [ COUNT $page ]",

    // Sorted sets. Sums in $zset are exact in any order; $wild has the edge-case scores; and all
    // scores in $lex are equal, as ranges by name require.
    "ZADD $zset *{ $score $member }",
    "ZADD $zset [ NX | XX | GT | LT | XX GT | XX LT ] [ CH ] *{ $score $member }",
    "ZADD $wild [ NX | XX | GT | LT ] [ CH ] *{ $wild_score $member }",
    "ZADD $lex *{ 0 $member }",
    "! ZADD $zset ( NX XX | GT LT | NX GT | INCR 1 a ) $score $member",
    "ZADD $zset [ NX | XX | GT | LT | XX GT ] INCR $score $member",
    "ZADD $wild [ GT | LT ] INCR $wild_score $member",
    "ZINCRBY ( $zset $score | $wild $wild_score ) $member",
    "( ZREM | ZMSCORE ) ( $zset | $wild | $lex ) *{ $member }",
    "ZSCORE ( $zset | $wild ) $member",
    "ZCARD $zset",
    "( ZRANK | ZREVRANK ) ( $zset | $wild | $lex ) $member [ WITHSCORE ]",
    "( ZCOUNT | ZREMRANGEBYSCORE ) ( $zset | $wild ) $score_bound $score_bound",
    "( ZLEXCOUNT | ZREMRANGEBYLEX ) $lex $lex_bound $lex_bound",
    "ZREMRANGEBYRANK $zset $index $index",
    "ZRANGE ( $zset | $wild ) $index $index [ REV ] [ WITHSCORES ]",
    "ZRANGE $zset $score_bound $score_bound BYSCORE [ REV ] [ LIMIT $skip $take ] [ WITHSCORES ]",
    "ZRANGE $lex $lex_bound $lex_bound BYLEX [ REV ] [ LIMIT $skip $take ]",
    "! ZRANGE $lex ( 0 -1 LIMIT 0 1 | - + BYLEX WITHSCORES | - + BYLEX BYSCORE )",
    "ZREVRANGE $zset $index $index [ WITHSCORES ]",
    "ZRANGEBYSCORE $zset $score_bound $score_bound [ WITHSCORES ] [ LIMIT $skip $take ]",
    "ZRANGEBYSCORE $wild $score_bound $score_bound [ WITHSCORES ]",
    "ZREVRANGEBYSCORE $zset $score_bound $score_bound [ LIMIT $skip $take ] [ WITHSCORES ]",
    "( ZRANGEBYLEX | ZREVRANGEBYLEX ) $lex $lex_bound $lex_bound [ LIMIT $skip $take ]",
    "ZRANGESTORE $zset $zset $index $index [ REV ]",
    "ZRANGESTORE $zset $zset $score_bound $score_bound BYSCORE [ REV ] [ LIMIT $skip $take ]",
    "ZRANGESTORE $lex $lex $lex_bound $lex_bound BYLEX [ REV ] [ LIMIT $skip $take ]",
    "( ZPOPMIN | ZPOPMAX ) ( $zset | $wild ) [ $count ]",
    "( BZPOPMIN | BZPOPMAX ) { $zset } $timeout",
    "( ZMPOP | BZMPOP $timeout ) #{ $zset } $extreme [ COUNT $count ]",
    "( ZUNION | ZINTER ) #{ $zset | $set } [ WEIGHTS ={ $weight } ] [ AGGREGATE $how ] WITHSCORES",
    "( ZUNION | ZINTER ) 2 $wild $wild [ WEIGHTS $wild_score $weight ] [ WITHSCORES ]",
    "( ZUNIONSTORE | ZINTERSTORE ) $zset #{ $zset | $set } [ AGGREGATE $how ]",
    "( ZUNIONSTORE | ZINTERSTORE ) other #{ $zset } WEIGHTS ={ $weight }",
    "ZDIFF #{ $zset | $set } [ WITHSCORES ]",
    "ZDIFFSTORE $zset #{ $zset | $set }",
    "ZINTERCARD #{ $zset | $set } [ LIMIT $count ]",
    "ZRANDMEMBER $zset [ $signed_count [ WITHSCORES ] ]",
    "ZSCAN $zset $cursor [ MATCH $glob ] [ COUNT $page ]",

    // Streams. No id comes from the clock, and nothing waits for an entry to be idle.
    "XADD $stream [ NOMKSTREAM ] $new_id { $member $value }",
    "XADD $stream 3-* a 1 ; XADD $same 3-* a 2 ; XADD $same 3-* b 3 ; XADD $same 3-* a 4",
    "XADD $stream ( MAXLEN [ = ] $count | MINID $id ) $new_id $member $value",
    "XTRIM $stream ( MAXLEN [ = ] $count | MINID $id ) [ LIMIT 1 | MAXLEN 1 ]",
    "XDEL $stream { $id }",
    "XLEN $stream",
    "( XRANGE | XREVRANGE ) $stream $id_bound $id_bound [ COUNT $signed_count ]",
    "XSETID $stream $id [ ENTRIESADDED $count ] [ MAXDELETEDID $id ]",
    "XREAD [ COUNT $count ] [ BLOCK 1 ] STREAMS ( $stream | $stream $stream $id ) $read_id",
    "XGROUP CREATE $stream $group $read_id [ MKSTREAM ] [ ENTRIESREAD $count ]",
    "XGROUP SETID $stream $group $read_id [ ENTRIESREAD $count ]",
    "XGROUP ( DESTROY $stream $group | ( CREATECONSUMER | DELCONSUMER ) $stream $group $consumer )",
    "XGROUP CREATE $stream g 0 ; XREADGROUP GROUP g $consumer [ COUNT $count ] STREAMS $same >",
    "XREADGROUP GROUP $group $consumer [ COUNT $count ] [ NOACK ] STREAMS $stream ( > | $id )",
    "XREADGROUP [ BLOCK 1 ] GROUP $group $consumer STREAMS $stream $stream > ( > | $id )",
    "XACK $stream $group { $id }",
    "XPENDING $stream $group [ [ IDLE 0 ] $id_bound $id_bound $count [ $consumer ] ]",
    "XCLAIM $stream $group $consumer ( 0 | 999999 ) { $id } [ FORCE ] [ JUSTID ]",
    "XCLAIM $stream $group $consumer 0 $id [ RETRYCOUNT $count ] [ LASTID $id ] [ IDLE 5 ]",
    "XAUTOCLAIM $stream $group $consumer ( 0 | 999999 ) $id_bound [ COUNT $count ] [ JUSTID ]",
    "XINFO ( STREAM $stream [ FULL [ COUNT $count ] ] | GROUPS $stream )",
    "XINFO CONSUMERS $stream $group",

    // Keys and expiry
    "( DEL | UNLINK | EXISTS | TOUCH ) { $key }",
    "( TYPE | PERSIST ) $key",
    "( TTL | PTTL | EXPIRETIME | PEXPIRETIME ) $key",
    "( EXPIRE $key $seconds | PEXPIRE $key $millis ) [ NX | XX | GT | LT | XX GT | XX LT ]",
    "( EXPIREAT $key $unix_seconds | PEXPIREAT $key $unix_millis ) [ NX | XX | GT | LT ]",
    "! ( EXPIRE | PEXPIRE | EXPIREAT | PEXPIREAT ) $key ( 0 | -5 ) [ NX | XX | GT | LT ]",
    "! EXPIRE $key $seconds ( NX XX | NX GT | GT LT )",
    "( RENAME | RENAMENX ) $key ( $sibling | other )",
    "COPY $key ( $sibling | other ) [ DB $database ] [ REPLACE ]",
    "MOVE $key $database",
    "OBJECT ( ENCODING | FREQ ) $key",
    "! OBJECT REFCOUNT $list",
    "KEYS $glob",
    "SCAN $cursor [ MATCH $glob ] [ COUNT $page ] [ TYPE ( string | list | hash | set | zset ) ]",
    "( RANDOMKEY | DBSIZE )",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

const std::vector<std::string_view> rare_patterns{
    "SELECT $database",
    "SWAPDB $database $database",
    "( SELECT $database | FLUSHDB [ SYNC | ASYNC ] | FLUSHALL [ SYNC | ASYNC ] )",
};

} // namespace troupe
