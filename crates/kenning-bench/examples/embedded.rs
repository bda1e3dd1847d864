//! Races `mmo` in Rust against a program that serves it through the C library: `embedded PROGRAM TICKS TICKS_PER_TURN`

use kenning_bench::Failure;
use kenning_bench::games::against_program;

fn main() -> Result<(), Failure> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [program, ticks, turn] = &arguments[..] else {
        return Err("usage: embedded PROGRAM TICKS TICKS_PER_TURN".into());
    };
    let result = against_program(program.as_ref(), ticks.parse()?, turn.parse()?)?;
    let [rust, program] = [result.rust, result.program].map(|time| time.as_secs_f64() * 1e3);
    println!(
        "Rust takes {rust:.2} ms a tick and C {program:.2} ms, which is {:.2}×. The bytes are the same.",
        program / rust
    );
    Ok(())
}
