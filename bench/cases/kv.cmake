add_dependencies(quern-bench kv_server)
set_property(SOURCE cases/kv.c PROPERTY COMPILE_DEFINITIONS KV_SERVER_PATH="$<TARGET_FILE:kv_server>")
