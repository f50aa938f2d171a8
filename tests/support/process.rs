//! Child processes that never outlive the process that started them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

/// The path of a program such as etcd or kubectl, which is installed if need be.
pub fn program(name: &'static str) -> PathBuf {
    static FOUND: LazyLock<Mutex<HashMap<&str, PathBuf>>> = LazyLock::new(Mutex::default);
    let find = || {
        let script = format!("{}/tests/support/programs.sh", super::ROOT);
        let output = Command::new("bash").args([&script, name]).stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "cannot get {name}");
        PathBuf::from(String::from_utf8(output.stdout).unwrap().trim())
    };
    FOUND.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_insert_with(find).clone()
}

/// Runs a shell command once this process has ended, however it ends, unless it is dropped first.
pub struct LastWill(Child);

impl LastWill {
    pub fn new(script: &str, argument: impl AsRef<std::ffi::OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("trap '' INT; read -r _; {script}"), "sh"]).arg(argument);
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for LastWill {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// A server. It is killed when this is dropped.
pub struct Daemon {
    will: Option<LastWill>,
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { will: Some(LastWill::new("kill -9 \"$1\"", child.id().to_string())), child, log: log.to_owned() }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap().inspect(|_| self.will = None)
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        assert!(self.exited().is_none(), "it has exited:\n{}", self.log());
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn terminate(&self) {
        self.signal("TERM");
    }

    /// Stops the process, or lets it go on, as a laptop's sleep would.
    pub fn set_paused(&self, is_paused: bool) {
        self.signal(if is_paused { "STOP" } else { "CONT" });
    }

    /// A figure of /proc/PID/status, such as `VmHWM`, in MiB.
    pub fn memory(&self, key: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(key)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.will = None;
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// What a command did.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "standard output:\n{}\nstandard error:\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        // A command that refuses its input early closes the pipe.
        scope.spawn(move || drop(stdin.write_all(input)));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
}

/// The podmend binary, with nothing of the user's own set-up.
pub fn podmend() -> Command {
    // Cargo names the binary for tests and benchmarks. The demo builds it beside its own folder.
    let beside = || std::env::current_exe().unwrap().parent().unwrap().with_file_name("podmend");
    let mut command = Command::new(option_env!("CARGO_BIN_EXE_podmend").map_or_else(beside, PathBuf::from));
    command
        .env_remove("PODMEND_CONFIG")
        .env_remove("RUST_LOG")
        .env("KUBECONFIG", "/nonexistent")
        .env("DOCKER_CONFIG", "/nonexistent");
    command.env("NO_COLOR", "1").env("NO_PROXY", "127.0.0.1,localhost").current_dir(super::ROOT);
    command
}

/// A port for a server that cannot be told to pick its own. No other test gets it while this process lives,
/// however long that server takes to be installed, to start or to restart.
pub fn free_port() -> u16 {
    // Below the range that the kernel gives to outgoing connections, so that none takes it meanwhile.
    std::iter::repeat_with(|| fastrand::u16(10_000..32_000)).find(|port| reserve(*port)).unwrap()
}

/// Whether the TCP port was unused and is now this caller's. The UDP port of the same number is the lock:
/// it holds against other threads and other processes, and it does not stand in the server's way.
pub fn reserve(port: u16) -> bool {
    static LOCKS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let Ok(lock) = UdpSocket::bind(address) else { return false };
    LOCKS.lock().unwrap_or_else(PoisonError::into_inner).push(lock);
    // A listener would not do as the test, since a child that another thread is starting would inherit it for a moment.
    TcpStream::connect(address).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}
