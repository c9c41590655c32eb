list(APPEND sources sim/agenda.c sim/backend.c sim/directory.c sim/file.c sim/local.c sim/machine.c sim/names.c
     sim/program.c sim/sim.c sim/socket.c sim/tcp.c sim/udp.c)
