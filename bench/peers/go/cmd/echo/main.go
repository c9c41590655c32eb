// An echo server with a goroutine for each connection.
package main

import (
	"net"

	"peers/peer"
)

func echo(client net.Conn) {
	defer client.Close()
	data := make([]byte, 2048)
	for {
		size, err := client.Read(data)
		if err == nil {
			_, err = client.Write(data[:size])
		}
		if err != nil {
			return
		}
	}
}

func main() {
	listener := peer.Listener()
	for {
		client, err := listener.Accept()
		peer.Check(err)
		go echo(client)
	}
}
