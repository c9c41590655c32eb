//! Tokio's echo server, with a task a connection and the default runtime.
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

async fn echo(mut stream: TcpStream) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let mut data = [0; 4096];
    loop {
        match stream.read(&mut data).await? {
            0 => return Ok(()),
            size => stream.write_all(&data[..size]).await?,
        }
    }
}

fn main() {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let listener = peers::listener();
        loop {
            tokio::spawn(echo(listener.accept().await.unwrap().0));
        }
    })
}
