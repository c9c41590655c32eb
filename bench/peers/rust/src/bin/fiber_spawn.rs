//! One Tokio task starts 1,000 empty ones, joins them, and does so again.
const BATCH: u64 = 1000;

async fn run(tasks: u64) {
    // A task too, since block_on's future is not on a worker.
    let parent = tokio::spawn(async move {
        let mut batch = Vec::with_capacity(BATCH as usize);
        for _ in 0..tasks / BATCH {
            batch.extend((0..BATCH).map(|_| tokio::spawn(async { 1 })));
            for task in batch.drain(..) {
                assert_eq!(task.await.unwrap(), 1);
            }
        }
    });
    parent.await.unwrap();
}

fn main() {
    let tasks = peers::argument();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(run(tasks / 10));
    peers::measure(tasks, || runtime.block_on(run(tasks)));
}
