//! The attach protocol, by which the JDK's tools reach a running VM.
//!
//! ```text
//! the tool                                 the VM
//! makes the file .attach_pid42
//! sends SIGQUIT                            sees the file, so listens on /tmp/.java_pid42 and dumps no threads
//! connects                                 checks that the peer is the same user
//! sends 1, a command and three arguments   answers with a status on one line, then text, and hangs up
//! ```
//!
//! Each part of a request ends with a zero byte.

mod operations;

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use natives::threads::attaching::{groups, join_group};
use parking_lot::Mutex;
use runtime::flags::Flag;
use runtime::{Thread, os, threads, vm};

const NAME: &str = "Attach Listener";
const VERSION: &[u8] = b"1";
const BAD_VERSION: i32 = 101;
/// The version, the command and its arguments.
const PARTS: usize = 5;
const MAX_REQUEST_BYTES: u64 = 1 << 20;
/// A tool that stalls must not keep all others out.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Listener {
    /// Whether this process has made the socket.
    has_socket: Mutex<bool>,
}

fn socket_path() -> PathBuf {
    format!("/tmp/.java_pid{}", std::process::id()).into()
}

/// Whether a tool has asked to attach.
pub(crate) fn is_requested() -> bool {
    let name = format!(".attach_pid{}", std::process::id());
    let mut files = [PathBuf::from(&name), PathBuf::from("/tmp").join(name)].into_iter().flat_map(fs::metadata);
    files.any(|file| file.uid() == os::user().0 || file.uid() == 0)
}

impl Listener {
    /// The JDK has booted.
    pub(crate) fn prepare(&self) {
        // A tool would take the socket of an earlier process with this id for ours.
        if !*self.has_socket.lock() {
            let _ = fs::remove_file(socket_path());
        }
        // With the first of these, no signal can ask for it.
        if Flag::ReduceSignalUsage.is_on() || Flag::StartAttachListener.is_on() {
            self.start();
        }
    }

    /// Listens, unless the options forbid it. Something may have cleared an earlier socket out of `/tmp`.
    pub(crate) fn start(&self) {
        let mut has_socket = self.has_socket.lock();
        if Flag::DisableAttachMechanism.is_on() || (*has_socket && socket_path().exists()) {
            return;
        }
        let started =
            bind().and_then(|socket| threads::spawn_os_thread(NAME, vm().options.stack_size, || serve(socket)));
        match started {
            Ok(_) => *has_socket = true,
            Err(error) => runtime::report(format_args!("cortado: no tool can attach: {}", os::describe(&error))),
        }
    }

    pub(crate) fn finish(&self) {
        if *self.has_socket.lock() {
            let _ = fs::remove_file(socket_path());
        }
    }
}

/// The socket gets its name only once it is private.
fn bind() -> io::Result<UnixListener> {
    let draft = socket_path().with_added_extension("tmp");
    let _ = fs::remove_file(&draft);
    let socket = UnixListener::bind(&draft)?;
    fs::set_permissions(&draft, fs::Permissions::from_mode(0o600))?;
    // A folder may give its own group to what is made in it, and tools check the group.
    std::os::unix::fs::lchown(&draft, None, Some(os::user().1))?;
    fs::rename(draft, socket_path())?;
    Ok(socket)
}

fn serve(socket: UnixListener) {
    let Ok(thread) = threads::attach_current() else { return };
    loop {
        let Ok((connection, _)) = thread.blocking(|| socket.accept()) else {
            // The process has no descriptor to spare, for now.
            thread.blocking(|| std::thread::sleep(Duration::from_millis(100)));
            continue;
        };
        if os::peer_user(&connection).is_ok_and(|peer| peer == os::user() || peer.0 == 0) {
            // SAFETY: no command keeps an id. A tool that has hung up is no concern of the VM's.
            let _ = unsafe { thread.with_pins(|| answer(&thread, connection)) };
        }
    }
}

fn answer(thread: &Thread, mut connection: UnixStream) -> io::Result<()> {
    connection.set_read_timeout(Some(PATIENCE))?;
    connection.set_write_timeout(Some(PATIENCE))?;
    let mut parts = BufReader::new((&connection).take(MAX_REQUEST_BYTES)).split(0);
    let version = thread.blocking(|| parts.next()).transpose()?;
    let (status, text) = if version.as_deref() == Some(VERSION) {
        let request: Vec<Vec<u8>> = thread.blocking(|| parts.take(PARTS - 1).collect::<io::Result<_>>())?;
        match perform(thread, request) {
            Ok(text) => (0, text),
            Err(reason) => (-1, format!("{reason}\n").into_bytes()),
        }
    } else {
        (BAD_VERSION, Vec::new())
    };
    thread.blocking(|| connection.write_all(&[format!("{status}\n").into_bytes(), text].concat()))
}

fn perform(thread: &Thread, request: Vec<Vec<u8>>) -> Result<Vec<u8>, String> {
    let [command, arguments @ ..]: [Vec<u8>; PARTS - 1] = request.try_into().or(Err("The request is cut short."))?;
    // This fails while the heap is full, and then only what needs no Java code can be done.
    if thread.object().is_none() {
        let _ = join_group(thread, groups().system, Some(NAME), true);
    }
    operations::perform(thread, &command, &arguments)
}
