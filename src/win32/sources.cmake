if(WIN32)
  set(context_header win32/context.h)
  list(APPEND sources win32/context.c)
  list(APPEND sources
       win32/backlog.c win32/blocked_call.c win32/connection.c win32/console.c
       win32/datagram.c win32/udp.c win32/descriptor.c win32/directory.c
       win32/file.c win32/file_control.c
       win32/iocp.c win32/path.c win32/pipe.c win32/pipe_listener.c win32/record.c win32/request.c
       win32/send_file.c win32/signal_hook.c win32/socket.c win32/status.c win32/stream.c
       win32/system.c win32/timer.c win32/waited.c win32/watch.c)
  list(APPEND sources win32/page_in.c win32/passing.c win32/resolver.c win32/symbol.c)
  list(APPEND sources services/watch_libuv.c win32/watch_traits.c)
  list(APPEND sources win32/child.c win32/process_state.c)
  list(APPEND libraries advapi32 ntdll ws2_32)
endif()
