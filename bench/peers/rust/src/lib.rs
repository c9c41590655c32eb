//! This side of harness/peer.h.
use std::os::unix::io::FromRawFd;
use std::time::{Duration, Instant};

/// The number that the case passed.
pub fn argument() -> u64 {
    let text = std::env::args().nth(1).expect("one argument");
    text.parse().expect("a number")
}

/// The TCP socket that `peer_serve` passed. Call this once, inside a runtime.
pub fn listener() -> tokio::net::TcpListener {
    // Nothing else in the program uses its standard input.
    let listener = unsafe { std::net::TcpListener::from_raw_fd(0) };
    listener.set_nonblocking(true).unwrap();
    tokio::net::TcpListener::from_std(listener).unwrap()
}

/// The CPUs that the calling thread may use.
pub fn cpus() -> Vec<usize> {
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        assert_eq!(libc::sched_getaffinity(0, std::mem::size_of_val(&set), &mut set), 0);
        (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect()
    }
}

/// Pins the calling thread, and the threads that it starts from now on.
pub fn pin(cpu: usize) {
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(cpu, &mut set);
        assert_eq!(libc::sched_setaffinity(0, std::mem::size_of_val(&set), &set), 0);
    }
}

fn cpu_ns() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) }, 0);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Runs `work` once, and prints the time and the CPU time for each of its units, in ns.
pub fn measure(units: u64, work: impl FnOnce()) {
    let (cpu, start) = (cpu_ns(), Instant::now());
    work();
    let elapsed = start.elapsed().as_nanos() as f64;
    std::thread::sleep(Duration::from_millis(1)); // CPU time is exact once the threads sleep.
    println!("{} {}", elapsed / units as f64, (cpu_ns() - cpu) / units as f64);
}
