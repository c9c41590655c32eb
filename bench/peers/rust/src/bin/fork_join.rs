//! A binary tree of empty joins on two Rayon threads, one on each core. The argument is how many.
const DEPTH: u32 = 20;
const TASKS: u64 = (2 << DEPTH) - 1;

fn count(depth: u32) -> u64 {
    if depth == 0 {
        return 1;
    }
    let (left, right) = rayon::join(|| count(depth - 1), || count(depth - 1));
    left + right + 1
}

fn main() {
    let (trees, cpus) = (peers::argument(), peers::cpus());
    let builder = rayon::ThreadPoolBuilder::new().num_threads(2);
    let pool = builder.start_handler(move |index| peers::pin(cpus[index])).build().unwrap();
    let run = |trees| pool.install(|| (0..trees).for_each(|_| assert_eq!(count(DEPTH), TASKS)));
    run(1);
    peers::measure(trees * TASKS, || run(trees));
}
