//! What stands between Toolfold and a server: a TLS front, an HTTP proxy and a SOCKS proxy.
//!
//! Each passes every connection to one server on loopback, whatever name was asked for.

use std::{io, sync::Arc, thread};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy, copy_bidirectional, sink},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{TlsAcceptor, rustls::ServerConfig};

/// What a proxy was told before it connected.
pub(super) type Heard = Arc<Mutex<Vec<String>>>;

/// Gives the origin at which `server` speaks HTTPS.
pub(super) fn tls_front(server: String, config: ServerConfig) -> String {
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let address = listen(move |near| {
        let (accepting, server) = (acceptor.accept(near), server.clone());
        async move {
            match accepting.into_fallible().await {
                Ok(near) => join(near, b"", &server).await,
                // Closing with bytes unread could take the alert with it.
                Err((_, mut near)) => copy(&mut near, &mut sink()).await.map(drop),
            }
        }
    });
    format!("https://{address}")
}

/// Gives its host and port. It serves only requests whose head holds `wanted`.
pub(super) fn http_proxy(server: String, wanted: &'static str) -> (String, Heard) {
    let heard = Heard::default();
    let log = heard.clone();
    let address = listen(move |mut near| {
        let (server, log) = (server.clone(), log.clone());
        async move {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(near.read_u8().await?.into());
            }
            log.lock().push(head.clone());
            if !head.contains(wanted) {
                near.write_all(b"HTTP/1.1 407 X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
                    .await?;
                return copy(&mut near, &mut sink()).await.map(drop);
            }
            if head.starts_with("CONNECT") {
                near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                head.clear();
            }
            join(near, head.as_bytes(), &server).await
        }
    });
    (address, heard)
}

/// Gives its host and port. It wants a user and a password (RFC 1929), and a name to look up.
pub(super) fn socks_proxy(server: String) -> (String, Heard) {
    async fn field(near: &mut TcpStream) -> io::Result<String> {
        let mut bytes = vec![0; near.read_u8().await?.into()];
        near.read_exact(&mut bytes).await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
    let heard = Heard::default();
    let log = heard.clone();
    let address = listen(move |mut near| {
        let (server, log) = (server.clone(), log.clone());
        async move {
            let (_version, _methods) = (near.read_u8().await?, field(&mut near).await?);
            near.write_all(&[5, 2]).await?;
            near.read_u8().await?;
            let (user, password) = (field(&mut near).await?, field(&mut near).await?);
            near.write_all(&[1, 0]).await?;
            near.read_u32().await?;
            let (name, port) = (field(&mut near).await?, near.read_u16().await?);
            log.lock().push(format!("{user} {password} {name} {port}"));
            near.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
            join(near, b"", &server).await
        }
    });
    (address, heard)
}

async fn join(
    mut near: impl AsyncRead + AsyncWrite + Unpin,
    first: &[u8],
    server: &str,
) -> io::Result<()> {
    let mut far = TcpStream::connect(server.split_once("://").unwrap().1).await?;
    far.write_all(first).await?;
    copy_bidirectional(&mut near, &mut far).await.map(drop)
}

fn listen<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> String
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    listener.set_nonblocking(true).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    thread::spawn(move || {
        runtime.block_on(async {
            let listener = TcpListener::from_std(listener).unwrap();
            while let Ok((near, _)) = listener.accept().await {
                tokio::spawn(serve(near));
            }
        });
    });
    address
}
