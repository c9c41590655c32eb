//! A number goes back and forth between two Tokio tasks.
use tokio::sync::mpsc::channel;

async fn run(trips: u64) {
    let (to_server, mut requests) = channel::<u64>(1);
    let (to_client, mut replies) = channel::<u64>(1);
    tokio::spawn(async move {
        while let Some(number) = requests.recv().await {
            to_client.send(number + 1).await.unwrap();
        }
    });
    // A task too, since block_on's future is not on a worker.
    let client = tokio::spawn(async move {
        for trip in 0..trips {
            to_server.send(trip).await.unwrap();
            assert_eq!(replies.recv().await, Some(trip + 1));
        }
    });
    client.await.unwrap();
}

fn main() {
    let trips = peers::argument();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(run(trips / 10));
    peers::measure(trips, || runtime.block_on(run(trips)));
}
