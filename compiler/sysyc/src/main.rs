//! The `sysyc` executable. Everything is in the library, which the tests and a contest submission share.

fn main() -> std::process::ExitCode {
    sysyc::main(sysyc::Target::Aarch64)
}
