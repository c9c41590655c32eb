// Package peer is this side of harness/peer.h.
package peer

import (
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"
)

// Check ends the program if err is not nil.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Argument is the number that the case passed.
func Argument() int {
	number, err := strconv.Atoi(os.Args[1])
	Check(err)
	return number
}

// Listener is the TCP socket that peer_serve passed.
func Listener() net.Listener {
	listener, err := net.FileListener(os.Stdin)
	Check(err)
	return listener
}

func cpuTime() int64 {
	var usage syscall.Rusage
	Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// Measure runs work once, and prints the time and the CPU time for each of its units, in ns.
func Measure(units int, work func()) {
	cpu, start := cpuTime(), time.Now()
	work()
	elapsed := time.Since(start)
	time.Sleep(time.Millisecond) // CPU time is exact once the threads sleep.
	fmt.Println(float64(elapsed)/float64(units), float64(cpuTime()-cpu)/float64(units))
}
