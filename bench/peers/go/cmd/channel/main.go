// A number goes back and forth between two goroutines.
package main

import (
	"log"

	"peers/peer"
)

func run(trips int) {
	there, back, done := make(chan uint64, 1), make(chan uint64, 1), make(chan bool)
	go func() {
		for number := range there {
			back <- number + 1
		}
	}()
	// Not on the main goroutine, which may be locked to its thread.
	go func() {
		for trip := uint64(0); trip < uint64(trips); trip++ {
			there <- trip
			if <-back != trip+1 {
				log.Fatal("a wrong number came back")
			}
		}
		close(there)
		close(done)
	}()
	<-done
}

func main() {
	trips := peer.Argument()
	run(trips / 10)
	peer.Measure(trips, func() { run(trips) })
}
