//! Our own standard streams, polled directly where they are pipes or the sockets that Node gives a child.
//!
//! tokio's `stdin` and `stdout` pass every message through a second thread, and its pipes stay
//! registered for writing, which on a socket wakes us each time that the host reads. On a small
//! call, either costs as much as all of Toolfold's own work.

use std::{
    fs::File,
    io::{self, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::FileTypeExt,
    },
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use tokio::{
    io::{AsyncWrite, Interest, unix::AsyncFd},
    net::unix::pipe,
};

use super::stdio::{Input, Output};

struct Writer {
    file: Arc<File>,
    /// Present only while the other end has no room.
    registration: Option<AsyncFd<Arc<File>>>,
}

pub(super) fn open() -> io::Result<(Input, Output)> {
    let input: Input = match pollable(io::stdin().as_fd())? {
        Some(file) => Box::new(pipe::Receiver::from_file_unchecked(file)?),
        None => Box::new(tokio::io::stdin()),
    };
    let output: Output = match pollable(io::stdout().as_fd())? {
        Some(file) => Box::new(Writer { file: Arc::new(file), registration: None }),
        None => Box::new(tokio::io::stdout()),
    };
    Ok((input, output))
}

/// The stream in non-blocking mode, or `None` if it is a file or a terminal.
fn pollable(stream: BorrowedFd<'_>) -> io::Result<Option<File>> {
    let file = File::from(stream.try_clone_to_owned()?);
    let kind = file.metadata()?.file_type();
    if !kind.is_fifo() && !kind.is_socket() {
        return Ok(None);
    }
    rustix::io::ioctl_fionbio(&file, true)?;
    Ok(Some(file))
}

impl AsyncWrite for Writer {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        loop {
            match (&*self.file).write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => return Poll::Ready(written),
            }
            match &self.registration {
                Some(registration) => ready!(registration.poll_write_ready(context))?.clear_ready(),
                None => {
                    self.registration =
                        Some(AsyncFd::with_interest(self.file.clone(), Interest::WRITABLE)?)
                }
            }
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.registration = None;
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
