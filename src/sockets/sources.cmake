list(APPEND sources sockets/socket.c)
