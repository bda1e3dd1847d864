//! The `kenning` command. Each subcommand is a module with an `Args` and a `run`.

mod bench;
mod bots;
mod check;
mod codegen;
mod connect;
mod demo;
mod failure;
mod gateway;
mod host;
mod log;
mod mesh;
mod nats;
mod script;
mod serve;
mod signals;
mod sim;
mod text;
mod watch;
mod world_file;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Decides what each player of a multiplayer world sees, and keeps their client's copy exact.
#[derive(Parser)]
#[command(name = "kenning", version, after_help = "Logs go to standard error. RUST_LOG=debug shows more of them.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Serve(serve::Args),
    Gateway(gateway::Args),
    Mesh(mesh::Args),
    Sim(sim::Args),
    Watch(watch::Args),
    Bots(bots::Args),
    Bench(bench::Args),
    Codegen(codegen::Args),
    Check(check::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    #[cfg(windows)]
    enable_escape_sequences();
    log::start();
    let mut verdict = ExitCode::SUCCESS;
    let outcome = match cli.command {
        Command::Demo(args) => demo::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Gateway(args) => gateway::run(args),
        Command::Mesh(args) => mesh::run(args),
        Command::Sim(args) => sim::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Bots(args) => bots::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Codegen(args) => codegen::run(args),
        Command::Check(args) => check::run(args).map(|code| verdict = code),
    };
    let code = outcome.map_or_else(|error| failure::report(&error), |()| verdict);
    log::finish();
    code
}

/// Until it is asked, a Windows console prints the log's colours and the table's cursor moves as text.
#[cfg(windows)]
fn enable_escape_sequences() {
    use winapi_util::console::Console;

    for mut console in [Console::stdout(), Console::stderr()].into_iter().flatten() {
        _ = console.set_virtual_terminal_processing(true);
    }
}
