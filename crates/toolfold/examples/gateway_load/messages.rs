//! Just enough HTTP/1.1 for both ends of the load, which must cost far less than what they measure.

use anyhow::ensure;
use tokio::{io::AsyncReadExt, net::TcpStream};

/// Reads one message whose body, if it has one, has a `content-length`, and gives its head and its body.
pub(crate) async fn read<'a>(
    stream: &mut TcpStream,
    buffer: &'a mut Vec<u8>,
) -> anyhow::Result<(&'a str, &'a str)> {
    buffer.clear();
    let head_bytes = loop {
        buffer.reserve(1024);
        ensure!(stream.read_buf(buffer).await? > 0, "the connection was closed");
        if let Some(end) = buffer.windows(4).position(|bytes| bytes == b"\r\n\r\n") {
            break end;
        }
    };
    let length = header(str::from_utf8(&buffer[..head_bytes])?, "content-length");
    let (arrived, whole) = (buffer.len(), head_bytes + 4 + length.unwrap_or("0").parse::<usize>()?);
    buffer.resize(whole.max(arrived), 0);
    stream.read_exact(&mut buffer[arrived..]).await?;
    Ok(str::from_utf8(buffer)?.split_at(head_bytes))
}

pub(crate) fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    let mut headers = head.lines().filter_map(|line| line.split_once(':'));
    headers.find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
}

/// `head` is the first line and any headers, each with its line end.
pub(crate) fn with_json(head: &str, body: &str) -> String {
    format!("{head}content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}
