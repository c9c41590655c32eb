// One goroutine starts 1,000 empty ones, waits for them, and does so again.
package main

import (
	"sync"

	"peers/peer"
)

const batch = 1000

func run(goroutines int) {
	done := make(chan bool)
	// Not on the main goroutine, which may be locked to its thread.
	go func() {
		var group sync.WaitGroup
		finish := group.Done
		for started := 0; started < goroutines; started += batch {
			group.Add(batch)
			for i := 0; i < batch; i++ {
				go finish()
			}
			group.Wait()
		}
		close(done)
	}()
	<-done
}

func main() {
	goroutines := peer.Argument()
	run(goroutines / 10)
	peer.Measure(goroutines, func() { run(goroutines) })
}
