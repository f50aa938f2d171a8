//! The `podmend` command.

/// glibc keeps the memory of a large first list for ever, and jemalloc gives it back.
#[cfg(not(target_env = "msvc"))]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> std::process::ExitCode {
    podmend::cli::main()
}
