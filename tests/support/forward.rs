//! Small servers on loopback that stand between podmend and a real one.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Handles each connection on a thread of its own, until the process ends. Returns the port.
fn listen(handle: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> u16 {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || handle(stream));
        }
    });
    port
}

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Request {
    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        // A TLS handshake has no line to wait for.
        if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let lines: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
        let mut words = lines[0].split(' ').map(str::to_owned);
        let headers = lines.iter().filter_map(|line| line.split_once(": "));
        let mut request = Self {
            method: words.next().unwrap(),
            target: words.next().unwrap(),
            headers: headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect(),
            body: String::new(),
        };
        reader.take(request.header("content-length").parse().unwrap_or(0)).read_to_string(&mut request.body)?;
        Ok(request)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// Passes the request on to a real server.
    pub fn pass_on(&self, http: &reqwest::blocking::Client, url: &str) -> Response {
        let mut request = http.request(self.method.parse().unwrap(), format!("{url}{}", self.target));
        for name in ["accept", "authorization", "content-type"].into_iter().filter(|n| !self.header(n).is_empty()) {
            request = request.header(name, self.header(name));
        }
        let reply = request.body(self.body.clone()).send().unwrap();
        Response::new(reply.status().as_u16(), "", reply.bytes().unwrap())
    }
}

pub struct Response {
    pub code: u16,
    header: String,
    body: Vec<u8>,
}

impl Response {
    /// `header` is one whole line, or empty.
    pub fn new(code: u16, header: &str, body: impl AsRef<[u8]>) -> Self {
        let header = if header.is_empty() { String::new() } else { format!("{header}\r\n") };
        Self { code, header, body: body.as_ref().to_vec() }
    }
}

/// Serves plain HTTP, and returns the host and port.
pub fn serve(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> String {
    let port = listen(move |mut stream| {
        let Response { code, header, body } = answer(&Request::read(&stream)?);
        write!(stream, "HTTP/1.1 {code} X\r\n{header}Connection: close\r\nContent-Length: {}\r\n\r\n", body.len())?;
        stream.write_all(&body)
    });
    format!("127.0.0.1:{port}")
}

/// An HTTP and SOCKS5 proxy that leads to one port of this machine, whatever host it is asked for.
pub struct Proxy {
    pub address: String,
    tunnels: Arc<AtomicUsize>,
}

fn greet_socks(client: &mut TcpStream) -> io::Result<()> {
    let mut message = [0; 300];
    for reply in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
        assert!(client.read(&mut message)? > 2);
        client.write_all(reply)?;
    }
    Ok(())
}

impl Proxy {
    pub fn to(port: u16) -> Self {
        let tunnels = Arc::new(AtomicUsize::new(0));
        let counter = tunnels.clone();
        let own_port = listen(move |mut client| {
            let mut first = [0];
            client.peek(&mut first)?;
            if first == [5] {
                greet_socks(&mut client)?;
            } else {
                assert_eq!(Request::read(&client)?.method, "CONNECT");
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            }
            counter.fetch_add(1, Ordering::Relaxed);
            let server = TcpStream::connect(("127.0.0.1", port))?;
            let relay =
                |mut from: &TcpStream, mut to: &TcpStream| (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write));
            std::thread::scope(|scope| {
                scope.spawn(|| relay(&client, &server));
                relay(&server, &client).1
            })
        });
        Self { address: format!("127.0.0.1:{own_port}"), tunnels }
    }

    /// Whether it has carried a connection since this was last asked.
    pub fn was_used(&self) -> bool {
        self.tunnels.swap(0, Ordering::Relaxed) > 0
    }
}
