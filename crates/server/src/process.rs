//! How a command starts, waits and ends, and whose it is.

use std::path::PathBuf;
use std::process::ExitCode;

use tokio::runtime::Builder;
use toolkiln_base::Diagnostic;

use crate::terminal;

/// The validator recurses along references, so it gets more stack than a main thread has.
const STACK_BYTES: usize = 256 << 20;

/// How a command that could run ended. One that could not is a [`Diagnostic`], and exits with 2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// A call failed, or a check found something.
    Failed,
}

pub type Outcome = Result<Exit, Diagnostic>;

/// Runs a whole command, and reports how it ended.
pub fn run(command: impl Fn() -> Outcome + Sync) -> ExitCode {
    // Past a limit on file size, a write then fails as on a full disk, and does not end the process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)),
    );
    match on_large_stack(command).unwrap_or(Ok(Exit::Failed)) {
        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::Failed) => ExitCode::FAILURE,
        Err(error) => {
            terminal::report(&error);
            ExitCode::from(2)
        }
    }
}

/// None if `work` panicked.
pub(crate) fn on_large_stack<T: Send>(work: impl Fn() -> T + Sync) -> Option<T> {
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &work) {
            Ok(thread) => thread.join().ok(),
            Err(_) => Some(work()),
        }
    })
}

/// One thread is enough: a call waits far longer than it computes.
pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Diagnostic> {
    execute(&mut Builder::new_current_thread(), work)
}

pub(crate) fn block_on_every_core<T>(work: impl Future<Output = T>) -> Result<T, Diagnostic> {
    execute(
        Builder::new_multi_thread().thread_stack_size(STACK_BYTES).max_blocking_threads(64),
        work,
    )
}

fn execute<T>(builder: &mut Builder, work: impl Future<Output = T>) -> Result<T, Diagnostic> {
    let executor = builder.enable_all().build();
    let executor = executor
        .map_err(|error| Diagnostic::error("serve::start", format!("cannot start: {error}")))?;
    let result = executor.block_on(work);
    // A read of standard input cannot be cancelled, and must not hold the process.
    executor.shutdown_background();
    Ok(result)
}

/// Ends on Ctrl-C or, where there is one, on the signal to terminate.
pub async fn interrupted() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! {
            _ = terminate.recv() => (),
            Ok(()) = tokio::signal::ctrl_c() => (),
        };
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// `TOOLKILN_STATE_DIR`, or else the user's state folder.
pub fn state_dir() -> PathBuf {
    let chosen = std::env::var_os("TOOLKILN_STATE_DIR").filter(|folder| !folder.is_empty());
    let usual =
        || dirs::state_dir().or_else(dirs::data_local_dir).map(|folder| folder.join("toolkiln"));
    chosen.map(PathBuf::from).or_else(usual).unwrap_or_else(|| ".toolkiln-state".into())
}

/// The name of the account that runs this process.
pub fn os_user() -> String {
    whoami::fallible::username().unwrap_or_else(|_| "unknown".to_owned())
}
