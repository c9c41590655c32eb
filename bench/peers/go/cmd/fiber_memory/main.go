// What parked goroutines add to the resident memory and the page tables.
package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"sync"

	"peers/peer"
)

func usedBytes() (bytes float64) {
	status, err := os.ReadFile("/proc/self/status")
	peer.Check(err)
	for _, match := range regexp.MustCompile(`Vm(?:RSS|PTE):\s*(\d+)`).FindAllSubmatch(status, -1) {
		kib, err := strconv.ParseFloat(string(match[1]), 64)
		peer.Check(err)
		bytes += 1024 * kib
	}
	return bytes
}

func main() {
	goroutines := peer.Argument()
	never := make(chan byte, 1)
	var parked sync.WaitGroup
	parked.Add(goroutines)
	before := usedBytes()
	for i := 0; i < goroutines; i++ {
		go func() {
			parked.Done()
			<-never
		}()
	}
	parked.Wait()
	fmt.Println((usedBytes() - before) / float64(goroutines))
}
