//! A thread on one core spawns tasks on two Tokio workers, which share the other.
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};

fn counters(count: u64) -> &'static [AtomicU32] {
    // Written to, so that no page fault lands in the timing.
    let counters = Vec::leak((0..count).map(|_| AtomicU32::new(1)).collect());
    counters.iter().for_each(|runs| runs.store(0, Ordering::SeqCst));
    counters
}

fn run(runtime: &Runtime, counters: &'static [AtomicU32]) {
    for runs in counters {
        runtime
            .spawn(async move { runs.store(runs.load(Ordering::Relaxed) + 1, Ordering::Release) });
    }
    for runs in counters {
        while runs.load(Ordering::Acquire) == 0 {
            std::thread::sleep(Duration::from_micros(20));
        }
        assert_eq!(runs.load(Ordering::Relaxed), 1);
    }
}

fn main() {
    let (tasks, cpus) = (peers::argument(), peers::cpus());
    peers::pin(cpus[0]);
    let runtime = Builder::new_multi_thread().worker_threads(2).build().unwrap();
    peers::pin(cpus[1]);
    run(&runtime, counters(tasks / 10));
    let measured = counters(tasks);
    peers::measure(tasks, || run(&runtime, measured));
}
